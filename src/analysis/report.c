#include "analysis/report.h"

#include "analysis/causal/recorded.h"
#include "analysis/edges.h"
#include "analysis/events/select.h"
#include "analysis/events/tally.h"
#include "analysis/heap/allocated.h"
#include "analysis/latency/latency.h"
#include "analysis/overview.h"
#include "analysis/ranks/ranks.h"
#include "analysis/sampled.h"
#include "analysis/traced.h"
#include "base/error.h"
#include "base/hash.h"
#include "base/progress.h"
#include "recording/directory.h"
#include "recording/foreign/foreign.h"

typedef struct {
	const KerfReportOptions *options;
	KerfProfile *profile;
	KerfCatalog *catalog;
	KerfSampled *sampled;
	KerfTraced *traced;
	KerfAllocated *allocated;
	KerfTally *tally;
	KerfRanks *ranks;
	GPtrArray *threads;      /* of Thread */
	GPtrArray *with_latency; /* of KerfRecording: those that have probes or transactions */
	KerfRecorded causal;
	KerfOverview overview;
} Report;

typedef struct {
	KerfStoredThread stored;
	uint64_t events, sampled_ns;
} Thread;

/* One pass over one recording. */
typedef struct {
	Report *report;
	const KerfRecording *recording;
	KerfTimeline *timeline;
	GHashTable *threads; /* Thread, or NULL for one that is left out */
	Thread *thread;      /* of the packet being read */
	uint64_t *weights;   /* by stack */
	uint64_t events, lost_events, last_ns;
} Pass;

static const KerfColumn thread_columns[] = {
	{ "name", .type = KERF_STRING, .key = true, .heading = "thread" },
	{ "pid", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_BARE },
	{ "tid", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_BARE },
	{ "cpu_ns", .type = KERF_INTEGER, .unit = "ns", .better = KERF_LOWER, .additive = true },
	{ "events", .type = KERF_INTEGER, .additive = true },
};
static const KerfSchema thread_schema = { "threads", KERF_COLUMNS(thread_columns),
					  .title = "Threads", .on_request = true,
					  .compare = KERF_COMPARE_NEVER };

static Thread *add_thread(Pass *pass, const KerfStoredThread *stored)
{
	Thread *thread = NULL;

	if (kerf_select_thread(pass->report->options, &(uint64_t){ stored->tid }, stored->name)) {
		thread = g_new0(Thread, 1);
		thread->stored = *stored;
		thread->stored.name = kerf_catalog_intern(pass->report->catalog, stored->name);
		g_ptr_array_add(pass->report->threads, thread);
	}
	g_hash_table_insert(pass->threads, kerf_hash_pair(stored->pid, stored->tid), thread);
	return thread;
}

static void take_sample(uint32_t stack, uint32_t weight, void *data)
{
	Pass *pass = data;

	pass->weights[stack] += weight;
	pass->report->sampled->squared_weights += (double)weight * weight;
	pass->thread->sampled_ns += weight * pass->recording->manifest->sample_period_ns;
}

static bool count_events(Pass *pass, const KerfPacket *packet)
{
	KerfEventCursor cursor = kerf_events_begin(packet);
	KerfEvent event;

	while (kerf_events_next(&cursor, &event))
		pass->events++;
	return cursor.next == cursor.end;
}

static bool take_packet(const KerfPacket *packet, void *data)
{
	Pass *pass = data;
	KerfEventCounts counts = { 0 };
	gpointer thread;

	if (!g_hash_table_lookup_extended(pass->threads, kerf_hash_pair(packet->pid, packet->tid),
					  NULL, &thread))
		thread = add_thread(pass,
				    &(KerfStoredThread){ .pid = packet->pid, .tid = packet->tid });
	pass->lost_events += packet->lost_before;
	pass->last_ns = MAX(pass->last_ns, kerf_timeline_to_ns(pass->timeline, packet->end));
	pass->thread = thread;
	if (pass->recording->manifest->inputs->len &&
	    !kerf_tally_add_packet(pass->report->tally, packet, pass->recording, thread != NULL))
		return false;
	if (!thread)
		return count_events(pass, packet);
	if (!kerf_timeline_feed(pass->timeline, packet, &counts))
		return false;
	pass->events += counts.all;
	pass->thread->events += counts.in_range;
	return true;
}

static bool read_events(Pass *pass, const uint32_t *numbers, GPtrArray *damage, GError **error)
{
	Report *report = pass->report;
	const KerfSymbols *symbols = pass->recording->symbols;
	g_autofree uint32_t *by_hook = kerf_traced_prepare(report->traced, symbols, numbers);
	KerfTimelineOptions options = {
		.functions = by_hook,
		.function_count = report->catalog->entries->len,
		.since_ns = report->options->since_ns,
		.until_ns = report->options->until_ns ? report->options->until_ns : UINT64_MAX,
		.visit_calls = kerf_traced_add,
		.call_data = report->traced,
		.visit_sample = take_sample,
		.sample_data = pass,
	};
	GHashTableIter threads;
	gpointer stored;
	bool is_read;

	g_hash_table_iter_init(&threads, symbols->threads);
	while (g_hash_table_iter_next(&threads, NULL, &stored))
		add_thread(pass, stored);
	pass->timeline = kerf_timeline_new(pass->recording, options);
	is_read = kerf_recording_read(pass->recording, take_packet, pass, damage, error);
	kerf_timeline_finish(pass->timeline);
	return is_read;
}

/* @rank is the one that its place in a job's folder gives it, or NULL. */
static bool add_recording(Report *report, const char *dir, const uint64_t *rank, GError **error)
{
	g_autoptr(KerfRecording) recording = kerf_recording_open(dir, error);
	g_autoptr(GHashTable) threads = kerf_hash_table_new(NULL);
	g_autoptr(GPtrArray) damage = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(KerfSource) imported = NULL;
	g_autofree uint32_t *numbers = NULL;
	g_autofree uint64_t *weights = NULL;
	KerfManifest *manifest;
	Pass pass;

	if (!recording)
		return false;
	manifest = recording->manifest;
	numbers = kerf_catalog_add(report->catalog, recording->symbols);
	weights = g_new0(uint64_t, recording->symbols->stacks->len);
	pass = (Pass){
		.report = report, .recording = recording, .threads = threads, .weights = weights
	};
	if (!read_events(&pass, numbers, report->options->salvages ? damage : NULL, error))
		return false;
	kerf_sampled_add(report->sampled, recording->symbols, numbers, weights,
			 manifest->sample_period_ns);
	for (guint i = 0; i < damage->len; i++)
		kerf_profile_add_note(report->profile, "part of the recording was skipped: %s",
				      (char *)damage->pdata[i]);
	if (!recording->has_metadata)
		kerf_profile_add_note(report->profile,
				      "%s/" KERF_CTF_DIR "/metadata is missing or "
				      "empty, so other CTF readers cannot open the recording",
				      dir);
	report->overview.is_partial |= damage->len != 0;
	/* The packets of an unfinished recording are ahead of its manifest. */
	manifest->events = pass.events;
	manifest->lost_events = MAX(manifest->lost_events, manifest->aged_drops + pass.lost_events);
	if (!manifest->is_finished)
		manifest->wall_ns = MAX(manifest->wall_ns, pass.last_ns);
	imported = manifest->imported_streams->len ? kerf_foreign_open_imported(recording) : NULL;
	if (imported &&
	    !kerf_tally_add_source(report->tally, imported, recording->symbols, manifest, error))
		return false;
	if (!kerf_recorded_add(&report->causal, recording, report->options->salvages, error) ||
	    !kerf_allocated_add(report->allocated, recording, numbers, error))
		return false;
	if ((rank || manifest->rank.job) &&
	    !kerf_ranks_add(report->ranks,
			    (KerfRankReading){ rank ? *rank : manifest->rank.number, recording,
					       numbers, weights, report->traced },
			    error))
		return false;
	/* A job that was killed would otherwise get a note for each rank. */
	kerf_overview_add(&report->overview, manifest, rank ? "a rank's recording" : dir,
			  report->profile);
	if (kerf_latency_is_in(recording) && !report->options->function)
		kerf_latency_set_aside(report->with_latency, g_steal_pointer(&recording));
	return true;
}

static bool add_directory(Report *report, const char *dir, GError **error)
{
	g_autoptr(GArray) numbers = kerf_directory_has_ranks(dir) ? kerf_ranks_list(dir) : NULL;
	g_autoptr(KerfProgress) progress = NULL;

	if (!numbers)
		return add_recording(report, dir, NULL, error);
	progress = kerf_progress_new("reading ranks", numbers->len);
	report->ranks->is_whole_folder = true;
	for (guint i = 0; i < numbers->len; i++) {
		const uint64_t *rank = &g_array_index(numbers, uint64_t, i);
		g_autofree char *path = kerf_ranks_locate(dir, *rank);

		/* One that was killed as it started counts as missing. */
		if (kerf_manifest_exists(path) && !add_recording(report, path, rank, error))
			return false;
		kerf_progress_update(progress, i + 1);
	}
	return report->ranks->rows->len || add_recording(report, dir, NULL, error);
}

static bool add_source(Report *report, const KerfInput *input, GError **error)
{
	g_autoptr(KerfManifest) manifest = kerf_manifest_new();

	manifest->is_finished = true;
	g_ptr_array_add(manifest->inputs, g_strdup(input->path));
	if (!kerf_tally_add_source(report->tally, input->source, NULL, manifest, error))
		return false;
	kerf_overview_add(&report->overview, manifest, input->path, report->profile);
	return true;
}

static void report_threads(Report *report)
{
	KerfTable *table = kerf_profile_add_table(report->profile, &thread_schema);
	bool is_whole_run = !report->options->since_ns && !report->options->until_ns;

	for (guint i = 0; i < report->threads->len; i++) {
		const Thread *thread = report->threads->pdata[i];
		uint64_t cpu_ns = is_whole_run && thread->stored.cpu_ns ? thread->stored.cpu_ns
									: thread->sampled_ns;

		report->overview.cpu_ns += cpu_ns;
		kerf_table_add(table, kerf_string(thread->stored.name),
			       kerf_uint(thread->stored.pid), kerf_uint(thread->stored.tid),
			       kerf_if(cpu_ns || report->overview.is_sampled, kerf_uint(cpu_ns)),
			       kerf_uint(thread->events));
	}
	if (report->overview.has_imports)
		kerf_tally_report_rest(report->tally, table, report->profile);
	kerf_table_sort(table, "tid", KERF_ASCENDING);
	kerf_table_sort(table, "cpu_ns", KERF_DESCENDING);
}

/* CSV shows the first table, so that is the one with the answer. */
static void report_sources(Report *report)
{
	KerfOverview *overview = &report->overview;
	bool has_functions =
		overview->is_sampled || overview->is_traced || kerf_tally_has_calls(report->tally);

	if (overview->has_imports && !has_functions)
		kerf_tally_report(report->tally, report->profile);
	if (overview->is_sampled)
		kerf_sampled_report(report->sampled, report->profile);
	overview->calls = kerf_traced_report(report->traced, report->profile);
	if (!overview->is_sampled)
		kerf_sampled_report(report->sampled, report->profile);
	if (overview->has_imports && has_functions)
		kerf_tally_report(report->tally, report->profile);
	overview->samples = report->sampled->all.samples;
	overview->sampled_ns = report->sampled->all.ns;
}

/* Slices belong to no thread or function, so with a filter the report is on the samples alone. */
static bool ranks_targets(const Report *report)
{
	const KerfReportOptions *options = report->options;

	return report->causal.slices && !options->function && !options->thread &&
	       !options->since_ns && !options->until_ns;
}

static bool heap_leads(const Report *report)
{
	return report->allocated->recordings && !kerf_latency_leads(report->with_latency);
}

static void overlap_ranks(Report *report)
{
	const GArray *rows = report->ranks->rows;

	if (!kerf_ranks_are_merged(report->ranks) || rows->len != report->overview.recordings)
		return;
	report->overview.ranks = rows->len;
	report->overview.wall_ns = 0;
	for (guint i = 0; i < rows->len; i++)
		report->overview.wall_ns =
			MAX(report->overview.wall_ns, g_array_index(rows, KerfRankRow, i).wall_ns);
}

static void conclude(Report *report, const char *const *dirs)
{
	g_autofree char *command = kerf_overview_format_command(&report->overview);
	g_autofree char *again = kerf_report_format_command(dirs, report->options);

	overlap_ranks(report);
	kerf_overview_report(&report->overview, dirs, report->options, report->profile);
	if (heap_leads(report))
		kerf_allocated_conclude(report->allocated, again, report->profile);
	if (ranks_targets(report))
		kerf_recorded_conclude(&report->causal, command, again, report->profile);
	if (kerf_ranks_are_merged(report->ranks) && !report->options->function)
		kerf_ranks_conclude(report->ranks, report->profile);
}

static bool report_tables(Report *report, GError **error)
{
	const GPtrArray *latency = report->with_latency;
	bool leads = kerf_latency_leads(latency);

	if (kerf_ranks_are_merged(report->ranks))
		kerf_ranks_report(report->ranks, report->profile);
	if (ranks_targets(report))
		kerf_recorded_report(&report->causal, report->profile);
	if (leads && !kerf_latency_report(latency, report->options, report->profile, error))
		return false;
	if (heap_leads(report) && !kerf_allocated_report(report->allocated, report->profile, error))
		return false;
	report_sources(report);
	/* There arguments are categories and keys. */
	if (kerf_profile_get_summary(report->profile, "transactions").uint)
		kerf_table_set_on_request(kerf_profile_get_table(report->profile, "sizes"), true);
	report_threads(report);
	kerf_edges_report(report->catalog, report->overview.sampled_ns, report->profile);
	return (leads || kerf_latency_report(latency, report->options, report->profile, error)) &&
	       (heap_leads(report) ||
		kerf_allocated_report(report->allocated, report->profile, error));
}

static bool has_function_in_focus(const KerfCatalog *catalog)
{
	for (guint number = 1; number < catalog->entries->len; number++)
		if (kerf_catalog_get(catalog, number)->is_in_focus)
			return true;
	return false;
}

static bool fill(Report *report, const GPtrArray *inputs, GError **error)
{
	const KerfReportOptions *options = report->options;
	g_autofree const char **dirs = g_new0(const char *, inputs->len + 1);

	for (guint i = 0; i < inputs->len; i++) {
		const KerfInput *input = inputs->pdata[i];

		dirs[i] = input->path;
		if (!(input->source ? add_source(report, input, error)
				    : add_directory(report, input->path, error)))
			return false;
	}
	if (options->thread && !report->threads->len && !kerf_tally_has_threads(report->tally))
		return kerf_fail(error,
				 "no thread's name or id matches %s" KERF_FIX
				 "list them with --table threads",
				 options->thread);
	if (!report_tables(report, error))
		return false;
	if (options->function && !has_function_in_focus(report->catalog))
		return kerf_fail(error,
				 "no function in the recording matches %s" KERF_FIX
				 "list them with --all",
				 options->function);
	if (*dirs)
		conclude(report, dirs);
	return true;
}

KerfProfile *kerf_report_make_from(const GPtrArray *inputs, const KerfReportOptions *options,
				   GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("record");
	g_autoptr(KerfSite) focus =
		options->function ? kerf_site_parse(options->function, error) : NULL;
	KerfCatalog *catalog = kerf_catalog_new(focus);
	Report report = {
		.options = options,
		.profile = profile,
		.catalog = catalog,
		.sampled = kerf_sampled_new(catalog, !options->skips_stacks),
		.traced = kerf_traced_new(catalog),
		.ranks = kerf_ranks_new(catalog),
		.threads = g_ptr_array_new_with_free_func(g_free),
		.with_latency = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_recording_free),
	};
	bool is_filled;

	report.tally = kerf_tally_new(options, catalog, report.traced);
	if (focus || !options->function)
		report.allocated = kerf_allocated_new(catalog, options, error);
	is_filled = report.allocated && fill(&report, inputs, error);
	kerf_allocated_free(report.allocated);
	kerf_tally_free(report.tally);
	kerf_slices_free(report.causal.slices);
	g_free(report.overview.command);
	g_ptr_array_unref(report.threads);
	g_ptr_array_unref(report.with_latency);
	kerf_ranks_free(report.ranks);
	kerf_traced_free(report.traced);
	kerf_sampled_free(report.sampled);
	kerf_catalog_free(catalog);
	return is_filled ? g_steal_pointer(&profile) : NULL;
}

KerfProfile *kerf_report_make(const char *const *dirs, const KerfReportOptions *options,
			      GError **error)
{
	g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(g_free);

	for (; *dirs; dirs++)
		g_ptr_array_add(inputs,
				g_memdup2(&(KerfInput){ .path = *dirs }, sizeof(KerfInput)));
	return kerf_report_make_from(inputs, options, error);
}

KerfProfile *kerf_report_make_blank_causal(void)
{
	KerfProfile *profile =
		kerf_report_make((const char *[]){ NULL }, &(KerfReportOptions){ 0 }, NULL);
	g_autoptr(KerfExperiments) none = kerf_experiments_new();

	kerf_experiments_report(none, profile);
	return profile;
}

KerfProfile *kerf_report_make_brief(const char *dir, GError **error)
{
	g_autoptr(KerfManifest) manifest = kerf_manifest_load(dir, error);
	KerfOverview overview = { 0 };
	KerfProfile *profile;

	if (!manifest)
		return NULL;
	profile = kerf_profile_new("record");
	kerf_overview_add(&overview, manifest, dir, profile);
	kerf_overview_report(&overview, (const char *[]){ dir, NULL }, &(KerfReportOptions){ 0 },
			     profile);
	g_free(overview.command);
	return profile;
}
