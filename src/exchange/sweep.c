#include "exchange/sweep.h"

#include "analysis/events/reader.h"
#include "analysis/events/select.h"
#include "analysis/overview.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/progress.h"
#include "base/units.h"
#include "recording/source/packed.h"

#define EVENTS_PER_UPDATE 4096

typedef struct {
	KerfSweep *sweep;
	const KerfSweepVisitors *visitors;
	KerfProfile *profile;
	GHashTable *by_id, *by_stream; /* the sweep's threads */
	KerfTimeline *timeline;
} Pass;

KerfSweep *kerf_sweep_open(const KerfInput *input, const KerfReportOptions *options,
			   KerfCatalog *catalog, GError **error)
{
	KerfRecording *recording = input->source ? NULL : kerf_recording_open(input->path, error);
	KerfSweep *sweep;

	if (!recording && !input->source)
		return NULL;
	sweep = g_new(KerfSweep, 1);
	*sweep = (KerfSweep){
		.input = input,
		.options = options,
		.catalog = catalog,
		.recording = recording,
		.numbers = recording ? kerf_catalog_add(catalog, recording->symbols) : NULL,
		.threads = g_ptr_array_new_with_free_func(g_free),
	};
	return sweep;
}

void kerf_sweep_free(KerfSweep *sweep)
{
	if (!sweep)
		return;
	kerf_recording_free(sweep->recording);
	g_free(sweep->numbers);
	g_ptr_array_unref(sweep->threads);
	g_free(sweep);
}

/* A thread may change its name. @key is its id, or else its stream. */
static KerfSweepThread *enter_thread(Pass *pass, gpointer key, uint64_t pid, const uint64_t *tid,
				     const char *name)
{
	KerfSweep *sweep = pass->sweep;
	GHashTable *known = tid ? pass->by_id : pass->by_stream;
	KerfSweepThread *thread = g_hash_table_lookup(known, key);
	bool is_new = !thread;

	if (is_new) {
		thread = g_new(KerfSweepThread, 1);
		*thread = (KerfSweepThread){
			.number = sweep->threads->len,
			.pid = pid,
			.tid = tid ? *tid : KERF_FIRST_MADE_UP_ID + 1 + g_hash_table_size(known),
		};
		g_ptr_array_add(sweep->threads, thread);
		g_hash_table_insert(known, key, thread);
	}
	if (is_new || (name && g_strcmp0(name, thread->name) != 0)) {
		thread->name = kerf_catalog_intern(sweep->catalog, name);
		thread->is_selected = kerf_select_thread(sweep->options, tid, name);
	}
	sweep->thread = thread;
	return thread;
}

/* Samples come with the other events, which have their time. */
static void skip_sample(uint32_t stack G_GNUC_UNUSED, uint32_t weight G_GNUC_UNUSED,
			void *data G_GNUC_UNUSED)
{
}

static KerfTimelineOptions get_timeline_options(const Pass *pass)
{
	return (KerfTimelineOptions){
		.since_ns = pass->sweep->options->since_ns,
		.until_ns = pass->sweep->options->until_ns ?: UINT64_MAX,
		.visit_calls = pass->visitors->visit_calls,
		.tag_call = pass->visitors->tag_call,
		.call_data = pass->visitors->data,
		.visit_sample = skip_sample,
	};
}

static bool visit_events(const Pass *pass, const KerfPacket *packet)
{
	KerfEventCursor cursor = kerf_events_begin(packet);
	KerfEvent event;

	while (pass->visitors->visit_event && kerf_events_next(&cursor, &event)) {
		uint64_t ns;

		if (event.class <= KERF_EVENT_UNTIMED_CALL && event.class != KERF_EVENT_SAMPLE)
			continue;
		if (!kerf_packed_is_known(pass->sweep->recording->symbols, &event))
			return false;
		ns = kerf_timeline_to_ns(pass->timeline, event.time);
		if (kerf_select_time(pass->sweep->options, ns))
			pass->visitors->visit_event(&event, ns, pass->visitors->data);
	}
	return true;
}

static bool take_packet(const KerfPacket *packet, void *data)
{
	Pass *pass = data;
	gpointer key = kerf_hash_pair(packet->pid, packet->tid);
	const KerfStoredThread *stored =
		g_hash_table_lookup(pass->sweep->recording->symbols->threads, key);
	KerfEventCounts counts;

	return !enter_thread(pass, key, packet->pid, &(uint64_t){ packet->tid },
			     stored ? stored->name : NULL)
			->is_selected ||
	       (kerf_timeline_feed(pass->timeline, packet, &counts) && visit_events(pass, packet));
}

static bool sweep_packets(Pass *pass, GError **error)
{
	KerfSweep *sweep = pass->sweep;
	const KerfSymbols *symbols = sweep->recording->symbols;
	g_autoptr(GPtrArray) damage = g_ptr_array_new_with_free_func(g_free);
	g_autofree uint32_t *by_hook = kerf_catalog_number_hooks(symbols, sweep->numbers);
	KerfTimelineOptions options = get_timeline_options(pass);
	bool is_read;

	options.functions = by_hook;
	options.function_count = sweep->catalog->entries->len;
	pass->timeline = kerf_timeline_new(sweep->recording, options);
	is_read = kerf_recording_read(sweep->recording, take_packet, pass,
				      sweep->options->salvages ? damage : NULL, error);
	kerf_timeline_finish(pass->timeline);
	for (guint i = 0; i < damage->len; i++)
		kerf_profile_add_note(pass->profile, "part of the recording was skipped: %s",
				      (const char *)damage->pdata[i]);
	return is_read;
}

static KerfSweepThread *enter_author(Pass *pass, const KerfSourceEvent *event)
{
	KerfAuthor author = kerf_source_event_get_author(event);
	const char *name = kerf_author_get_name(author, event);
	uint64_t pid = author.pid ? author.pid->uint : KERF_FIRST_MADE_UP_ID;
	gconstpointer key = event->channel;

	if (author.tid)
		key = kerf_hash_pair(pid, author.tid->uint);
	else if (author.is_stream)
		key = kerf_catalog_intern(pass->sweep->catalog, name);
	return enter_thread(pass, (gpointer)key, pid, author.tid ? &author.tid->uint : NULL, name);
}

static void take_imported(Pass *pass, const KerfPassing *passing)
{
	const KerfSourceEvent *event = passing->event;
	uint64_t ns = event->kind->layout->has_clock ? passing->elapsed_ns : 0;
	KerfSweepThread *thread = enter_author(pass, event);
	KerfCallee *callee = passing->callee;
	KerfStep step = passing->step;

	if (!thread->is_selected)
		return;
	if (callee && !callee->number)
		callee->number = kerf_catalog_add_entry(
			pass->sweep->catalog,
			(KerfCatalogEntry){ callee->name, callee->module, callee->file,
					    .line = callee->line });
	if (step != KERF_STEP_OTHER)
		(step == KERF_STEP_ENTER ? kerf_timeline_enter : kerf_timeline_exit)(
			pass->timeline, thread, callee ? callee->number : 0, ns);
	else if (pass->visitors->visit_imported && kerf_select_time(pass->sweep->options, ns))
		pass->visitors->visit_imported(event, ns, pass->visitors->data);
}

static bool read_imported(Pass *pass, KerfEventReader *reader, GError **error)
{
	g_autoptr(KerfProgress) progress = kerf_progress_new("reading events", 0);
	KerfPassing passing;

	for (uint64_t count = 1; kerf_event_reader_next(reader, &passing, error); count++) {
		if (!passing.event)
			return true;
		if (!passing.event->kind) {
			kerf_timeline_break(pass->timeline);
			continue;
		}
		if (!kerf_select_check_clock(pass->sweep->options, passing.event->kind->layout,
					     error))
			break;
		take_imported(pass, &passing);
		if (count % EVENTS_PER_UPDATE == 0)
			kerf_progress_update(progress, count);
	}
	return false;
}

static bool sweep_imported(Pass *pass, GError **error)
{
	const KerfSweep *sweep = pass->sweep;
	KerfEventReader *reader = kerf_event_reader_new(!sweep->recording, sweep->options);
	bool is_read;

	if (sweep->recording)
		kerf_event_reader_add_recording(reader, sweep->recording, false);
	else
		kerf_event_reader_add_source(reader, sweep->input->source);
	pass->timeline = kerf_timeline_new_unpacked(get_timeline_options(pass));
	is_read = read_imported(pass, reader, error);
	kerf_timeline_finish(pass->timeline);
	kerf_event_reader_add_notes(reader, pass->profile);
	kerf_event_reader_free(reader);
	return is_read;
}

static void describe_recording(const KerfRecording *recording, KerfProfile *profile)
{
	const KerfManifest *manifest = recording->manifest;
	uint64_t lost = manifest->lost_events + manifest->lost_samples;
	KerfOverview overview = { 0 };

	kerf_overview_add(&overview, manifest, recording->dir, profile);
	g_free(overview.command);
	if (lost)
		kerf_profile_add_note(profile, "%s events were dropped while these were recorded",
				      kerf_format_count(lost).text);
}

static bool check_selection(const KerfSweep *sweep, GError **error)
{
	for (guint i = 0; i < sweep->threads->len; i++)
		if (((const KerfSweepThread *)sweep->threads->pdata[i])->is_selected)
			return true;
	return !sweep->options->thread ||
	       kerf_fail(error,
			 "no thread with events has the name or id %s" KERF_FIX
			 "list them with kerf report --table threads",
			 sweep->options->thread);
}

bool kerf_sweep_run(KerfSweep *sweep, const KerfSweepVisitors *visitors, KerfProfile *profile,
		    GError **error)
{
	g_autoptr(GHashTable) by_id = kerf_hash_table_new(NULL);
	g_autoptr(GHashTable) by_stream = g_hash_table_new(NULL, NULL);
	Pass pass = { sweep, visitors, profile, .by_id = by_id, .by_stream = by_stream };

	if (sweep->recording)
		describe_recording(sweep->recording, profile);
	return (!sweep->recording || sweep_packets(&pass, error)) && sweep_imported(&pass, error) &&
	       check_selection(sweep, error);
}
