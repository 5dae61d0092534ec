#include "analysis/events/tally.h"

#include "analysis/events/select.h"
#include "base/hash.h"
#include "base/progress.h"
#include "recording/source/merge.h"
#include "recording/source/packed.h"
#include "timeline/instrumented.h"

#define EVENTS_PER_UPDATE 4096

/* Without an id, a thread is a log's stream, or else a trace's. */
typedef struct {
	uint64_t pid, tid;
	const void *stream;
} ThreadKey;

typedef struct {
	ThreadKey key;
	bool has_pid, has_tid;
	bool is_selected, was_selected; /* a thread may change its name */
	const char *name;
	uint64_t events;
} Thread;

struct KerfTally {
	const KerfReportOptions *options;
	KerfCatalog *catalog;
	KerfTraced *traced;
	GHashTable *counts; /* uint64_t, by interned name */
	GPtrArray *threads;
	bool has_time, has_calls;
	int64_t first_ns, last_ns;
};

/* One pass over one source. */
typedef struct {
	KerfTally *tally;
	KerfManifest *manifest;
	KerfInstrumented *instrumented;
	KerfTimeline *timeline;
	GHashTable *counts;  /* the tally's, by KerfKind */
	GHashTable *threads; /* by key */
	bool has_start, has_calls_without_thread;
	uint64_t events, lost_events;
} Pass;

static const KerfColumn columns[] = {
	{ "name", .type = KERF_STRING, .key = true, .heading = "event" },
	{ "count", .type = KERF_INTEGER, .additive = true },
};
static const KerfSchema schema = { "events", KERF_COLUMNS(columns), .title = "Events" };

KerfTally *kerf_tally_new(const KerfReportOptions *options, KerfCatalog *catalog,
			  KerfTraced *traced)
{
	KerfTally *tally = g_new(KerfTally, 1);

	*tally = (KerfTally){
		.options = options,
		.catalog = catalog,
		.traced = traced,
		.counts = g_hash_table_new_full(NULL, NULL, NULL, g_free),
		.threads = g_ptr_array_new_with_free_func(g_free),
	};
	return tally;
}

void kerf_tally_free(KerfTally *tally)
{
	if (!tally)
		return;
	g_hash_table_unref(tally->counts);
	g_ptr_array_unref(tally->threads);
	g_free(tally);
}

static uint64_t *get_count(KerfTally *tally, const char *name)
{
	name = kerf_catalog_intern(tally->catalog, name);
	if (!g_hash_table_contains(tally->counts, name))
		g_hash_table_insert(tally->counts, (gpointer)name, g_new0(uint64_t, 1));
	return g_hash_table_lookup(tally->counts, name);
}

static void see_time(KerfTally *tally, int64_t ns)
{
	tally->first_ns = tally->has_time ? MIN(tally->first_ns, ns) : ns;
	tally->last_ns = tally->has_time ? MAX(tally->last_ns, ns) : ns;
	tally->has_time = true;
}

bool kerf_tally_add_packet(KerfTally *tally, const KerfPacket *packet,
			   const KerfRecording *recording, bool is_selected)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	KerfEventCursor cursor = kerf_events_begin(packet);
	KerfEvent event;

	while (kerf_events_next(&cursor, &event)) {
		int64_t ns = kerf_packed_to_unix_ns(recording->manifest, event.time);
		gpointer class = GUINT_TO_POINTER(kerf_packed_get_class(&event));
		uint64_t *count = g_hash_table_lookup(counts, class);

		if (!kerf_packed_is_known(recording->symbols, &event))
			return false;
		see_time(tally, ns);
		if (!is_selected ||
		    !kerf_select_time(tally->options,
				      kerf_elapsed_ns(recording->manifest->start_unix_ns, ns)))
			continue;
		if (!count) {
			g_autofree char *name = kerf_packed_format_name(recording->symbols, &event);

			count = get_count(tally, name);
			g_hash_table_insert(counts, class, count);
		}
		++*count;
	}
	return true;
}

static guint hash_key(gconstpointer data)
{
	const ThreadKey *key = data;

	return kerf_hash_number(kerf_hash_pair(key->pid, key->tid)) ^ kerf_hash_number(key->stream);
}

static gboolean are_equal(gconstpointer a, gconstpointer b)
{
	return memcmp(a, b, sizeof(ThreadKey)) == 0;
}

static Thread *get_thread(Pass *pass, const KerfSourceEvent *event)
{
	KerfTally *tally = pass->tally;
	KerfAuthor author = kerf_source_event_get_author(event);
	const char *name = kerf_author_get_name(author, event);
	ThreadKey key = { author.pid ? author.pid->uint : 0, author.tid ? author.tid->uint : 0,
			  NULL };
	Thread *thread;
	bool is_new;

	if (!author.tid)
		key.stream = author.is_stream
				     ? (const void *)kerf_catalog_intern(tally->catalog, name)
				     : event->channel;
	thread = g_hash_table_lookup(pass->threads, &key);
	is_new = !thread;
	if (is_new) {
		thread = g_new(Thread, 1);
		*thread = (Thread){ .key = key, .has_pid = author.pid, .has_tid = author.tid };
		g_ptr_array_add(tally->threads, thread);
		g_hash_table_add(pass->threads, thread);
	}
	if (is_new || (name && g_strcmp0(name, thread->name) != 0)) {
		thread->name = kerf_catalog_intern(tally->catalog, name);
		thread->is_selected =
			kerf_select_thread(tally->options, author.tid ? &key.tid : NULL, name);
		thread->was_selected |= thread->is_selected;
	}
	return thread;
}

static void take_step(Pass *pass, KerfStep step, KerfCallee *callee, Thread *thread, uint64_t ns)
{
	KerfTally *tally = pass->tally;

	if (callee && !callee->number) {
		callee->number = kerf_catalog_add_entry(
			tally->catalog, (KerfCatalogEntry){ .name = callee->name,
							    .module = callee->module,
							    .file = callee->file,
							    .line = callee->line });
		kerf_traced_prepare_function(tally->traced, callee->number);
	}
	(step == KERF_STEP_ENTER ? kerf_timeline_enter : kerf_timeline_exit)(
		pass->timeline, thread, callee ? callee->number : 0, ns);
	tally->has_calls = true;
	pass->has_calls_without_thread |= !thread->has_tid;
}

/* Returns the time since the start. */
static uint64_t take_time(Pass *pass, int64_t ns)
{
	KerfManifest *manifest = pass->manifest;
	uint64_t elapsed_ns;

	if (!pass->has_start)
		manifest->start_unix_ns = ns;
	pass->has_start = true;
	elapsed_ns = kerf_elapsed_ns(manifest->start_unix_ns, ns);
	manifest->wall_ns = MAX(manifest->wall_ns, elapsed_ns);
	see_time(pass->tally, ns);
	return elapsed_ns;
}

static void take_event(Pass *pass, const KerfSourceEvent *event)
{
	uint64_t ns = event->kind->layout->has_clock ? take_time(pass, event->time_ns) : 0;
	Thread *thread = get_thread(pass, event);
	KerfCallee *callee;
	KerfStep step = kerf_instrumented_take(pass->instrumented, event, &callee);
	uint64_t *count;

	if (!thread->is_selected)
		return;
	if (step != KERF_STEP_OTHER)
		take_step(pass, step, callee, thread, ns);
	if (!kerf_select_time(pass->tally->options, ns))
		return;
	count = g_hash_table_lookup(pass->counts, event->kind);
	if (!count) {
		count = get_count(pass->tally, event->kind->name);
		g_hash_table_insert(pass->counts, (gpointer)event->kind, count);
	}
	++*count;
	thread->events++;
}

static bool read_events(Pass *pass, KerfSource *source, GError **error)
{
	g_autoptr(KerfProgress) progress = kerf_progress_new("reading events", 0);
	const KerfSourceEvent *event;

	while (kerf_source_next(source, &event, error)) {
		if (!event)
			return true;
		if (!event->kind) {
			pass->lost_events += event->lost;
			kerf_timeline_break(pass->timeline);
			continue;
		}
		if (!kerf_select_check_clock(pass->tally->options, event->kind->layout, error))
			break;
		take_event(pass, event);
		if (++pass->events % EVENTS_PER_UPDATE == 0)
			kerf_progress_update(progress, pass->events);
	}
	return false;
}

bool kerf_tally_add_source(KerfTally *tally, KerfSource *source, const KerfSymbols *symbols,
			   KerfManifest *manifest, GError **error)
{
	const KerfReportOptions *options = tally->options;
	g_autoptr(KerfCallees) callees = kerf_callees_new(!symbols, options->debug_dirs);
	g_autoptr(KerfInstrumented) instrumented = kerf_instrumented_new(callees);
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	g_autoptr(GHashTable) threads = g_hash_table_new(hash_key, are_equal);
	g_autoptr(GPtrArray) sources = g_ptr_array_new();
	g_autoptr(KerfSource) salvaged = NULL;
	Pass pass = { tally,
		      manifest,
		      instrumented,
		      .counts = counts,
		      .threads = threads,
		      .has_start = symbols != NULL };
	bool is_read;

	if (symbols)
		kerf_callees_recall(callees, symbols);
	g_ptr_array_add(sources, source);
	salvaged = kerf_merge_new(sources, options->salvages);
	pass.timeline = kerf_timeline_new_unpacked((KerfTimelineOptions){
		.since_ns = options->since_ns,
		.until_ns = options->until_ns ?: UINT64_MAX,
		.visit_calls = kerf_traced_add,
		.call_data = tally->traced,
	});
	is_read = read_events(&pass, salvaged, error);
	kerf_timeline_finish(pass.timeline);
	manifest->events += pass.events;
	manifest->lost_events += symbols ? 0 : pass.lost_events;
	manifest->was_cut_short |= salvaged->notes->len != 0;
	kerf_manifest_add_notes(manifest, source->notes);
	kerf_manifest_add_notes(manifest, salvaged->notes);
	kerf_manifest_add_notes(manifest, kerf_callees_get_notes(callees));
	if (pass.has_calls_without_thread)
		g_ptr_array_add(
			manifest->notes,
			g_strdup("calls were matched within each stream, which is wrong if threads "
				 "shared a CPU or moved; record with: lttng add-context -u -t vpid "
				 "-t vtid"));
	return is_read;
}

bool kerf_tally_has_calls(const KerfTally *tally)
{
	return tally->has_calls;
}

bool kerf_tally_has_threads(const KerfTally *tally)
{
	for (guint i = 0; i < tally->threads->len; i++) {
		if (((const Thread *)tally->threads->pdata[i])->was_selected)
			return true;
	}
	return false;
}

void kerf_tally_report(const KerfTally *tally, KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(profile, &schema);
	GHashTableIter counts;
	gpointer name, count;

	g_hash_table_iter_init(&counts, tally->counts);
	while (g_hash_table_iter_next(&counts, &name, &count))
		kerf_table_add(table, kerf_string(name), kerf_uint(*(const uint64_t *)count));
	kerf_table_sort(table, "name", KERF_ASCENDING);
	kerf_table_sort(table, "count", KERF_DESCENDING);
}

void kerf_tally_report_rest(const KerfTally *tally, KerfTable *threads, KerfProfile *profile)
{
	for (guint i = 0; i < tally->threads->len; i++) {
		const Thread *thread = tally->threads->pdata[i];

		if (thread->was_selected)
			kerf_table_add(threads, kerf_string(thread->name),
				       kerf_if(thread->has_pid, kerf_int((int64_t)thread->key.pid)),
				       kerf_if(thread->has_tid, kerf_int((int64_t)thread->key.tid)),
				       kerf_null(), kerf_uint(thread->events));
	}
	kerf_profile_set_summary(profile, "first_ns",
				 kerf_if(tally->has_time, kerf_int(tally->first_ns)));
	kerf_profile_set_summary(profile, "last_ns",
				 kerf_if(tally->has_time, kerf_int(tally->last_ns)));
}
