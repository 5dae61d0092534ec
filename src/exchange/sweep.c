#include "exchange/sweep.h"

#include "analysis/events/select.h"
#include "analysis/overview.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/progress.h"
#include "base/units.h"
#include "recording/foreign/foreign.h"
#include "recording/source/merge.h"
#include "recording/source/packed.h"
#include "timeline/instrumented.h"

#define EVENTS_PER_UPDATE 4096

typedef struct {
	KerfSweep *sweep;
	const KerfSweepVisitors *visitors;
	KerfProfile *profile;
	GHashTable *by_id, *by_stream; /* the sweep's threads */
	KerfTimeline *timeline;
	KerfInstrumented *instrumented;
	bool has_start;
	int64_t start_ns;
	uint64_t lost;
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

static void add_notes(KerfProfile *profile, const char *prefix, const GPtrArray *notes)
{
	for (guint i = 0; i < notes->len; i++)
		kerf_profile_add_note(profile, "%s%s", prefix, (const char *)notes->pdata[i]);
}

static bool sweep_packets(Pass *pass, GError **error)
{
	KerfSweep *sweep = pass->sweep;
	const KerfSymbols *symbols = sweep->recording->symbols;
	g_autoptr(GPtrArray) damage = g_ptr_array_new_with_free_func(g_free);
	g_autofree uint32_t *by_hook = g_new0(uint32_t, symbols->hooks->len);
	KerfTimelineOptions options = get_timeline_options(pass);
	bool is_read;

	for (guint hook = 1; hook < symbols->hooks->len; hook++) {
		uint32_t count;
		const KerfStoredFrame *frames = kerf_symbols_get_frames(
			symbols, g_array_index(symbols->hooks, KerfStoredHook, hook).location,
			&count);

		by_hook[hook] = sweep->numbers[frames[count - 1].function];
	}
	options.functions = by_hook;
	options.function_count = sweep->catalog->entries->len;
	pass->timeline = kerf_timeline_new(sweep->recording, options);
	is_read = kerf_recording_read(sweep->recording, take_packet, pass,
				      sweep->options->salvages ? damage : NULL, error);
	kerf_timeline_finish(pass->timeline);
	add_notes(pass->profile, "part of the recording was skipped: ", damage);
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

static uint64_t take_time(Pass *pass, const KerfSourceEvent *event)
{
	if (!event->kind->layout->has_clock)
		return 0;
	if (!pass->has_start)
		pass->start_ns = event->time_ns;
	pass->has_start = true;
	return kerf_elapsed_ns(pass->start_ns, event->time_ns);
}

static void take_imported(Pass *pass, const KerfSourceEvent *event)
{
	uint64_t ns = take_time(pass, event);
	KerfSweepThread *thread = enter_author(pass, event);
	KerfCallee *callee;
	KerfStep step = kerf_instrumented_take(pass->instrumented, event, &callee);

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

static bool read_source(Pass *pass, KerfSource *source, GError **error)
{
	g_autoptr(KerfProgress) progress = kerf_progress_new("reading events", 0);
	const KerfSourceEvent *event;

	for (uint64_t count = 1; kerf_source_next(source, &event, error); count++) {
		if (!event)
			return true;
		if (!event->kind) {
			pass->lost += pass->sweep->recording ? 0 : event->lost;
			kerf_timeline_break(pass->timeline);
			continue;
		}
		if (!kerf_select_check_clock(pass->sweep->options, event->kind->layout, error))
			break;
		take_imported(pass, event);
		if (count % EVENTS_PER_UPDATE == 0)
			kerf_progress_update(progress, count);
	}
	return false;
}

static bool sweep_source(Pass *pass, KerfSource *source, GError **error)
{
	const KerfSweep *sweep = pass->sweep;
	g_autoptr(KerfCallees) callees =
		kerf_callees_new(!sweep->recording, sweep->options->debug_dirs);
	g_autoptr(KerfInstrumented) instrumented = kerf_instrumented_new(callees);
	g_autoptr(GPtrArray) sources = g_ptr_array_new();
	g_autoptr(KerfSource) salvaged = NULL;
	bool is_read;

	if (sweep->recording)
		kerf_callees_recall(callees, sweep->recording->symbols);
	g_ptr_array_add(sources, source);
	salvaged = kerf_merge_new(sources, sweep->options->salvages);
	pass->instrumented = instrumented;
	pass->timeline = kerf_timeline_new_unpacked(get_timeline_options(pass));
	is_read = read_source(pass, salvaged, error);
	kerf_timeline_finish(pass->timeline);
	add_notes(pass->profile, "", source->notes);
	add_notes(pass->profile, "", salvaged->notes);
	add_notes(pass->profile, "", kerf_callees_get_notes(callees));
	return is_read;
}

static bool sweep_recording(Pass *pass, GError **error)
{
	const KerfRecording *recording = pass->sweep->recording;
	const KerfManifest *manifest = recording->manifest;
	KerfOverview overview = { 0 };
	g_autoptr(KerfSource) imported = NULL;

	kerf_overview_add(&overview, manifest, recording->dir, pass->profile);
	g_free(overview.command);
	pass->has_start = true;
	pass->start_ns = manifest->start_unix_ns;
	pass->lost = manifest->lost_events + manifest->lost_samples;
	if (!sweep_packets(pass, error))
		return false;
	imported = manifest->imported_streams->len ? kerf_foreign_open_imported(recording) : NULL;
	return !imported || sweep_source(pass, imported, error);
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

	if (!(sweep->recording ? sweep_recording(&pass, error)
			       : sweep_source(&pass, sweep->input->source, error)))
		return false;
	if (pass.lost)
		kerf_profile_add_note(profile, "%s events were dropped while it was recorded",
				      kerf_format_count(pass.lost).text);
	return check_selection(sweep, error);
}
