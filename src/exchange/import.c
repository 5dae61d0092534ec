#include "exchange/import.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <signal.h>
#include <unistd.h>

#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "exchange/store/copy.h"
#include "exchange/store/store.h"
#include "recording/directory.h"
#include "recording/foreign/foreign.h"
#include "recording/source/merge.h"
#include "timeline/instrumented.h"

#define EVENTS_PER_UPDATE 4096
#define USUAL_OPEN_FILES 1000

/* The time that an input covers. */
typedef struct {
	const char *path;
	int64_t first_ns, last_ns;
	bool has_time, is_recording;
} Span;

typedef struct {
	const KerfImportOptions *options;
	KerfWriter *writer;
	GPtrArray *recordings;
	GPtrArray *sources, *own_sources;
	GHashTable *spans; /* by source */
	GPtrArray *all_spans;
	KerfCallees *callees;
	KerfInstrumented *instrumented;
	uint64_t events;
} Import;

static bool open_input(Import *import, const KerfInput *input, GError **error)
{
	KerfRecording *recording = input->source ? NULL : kerf_recording_open(input->path, error);
	KerfSource *source = input->source;
	Span *span;

	if (!source && !recording)
		return false;
	span = g_memdup2(&(Span){ .path = input->path, .is_recording = recording != NULL },
			 sizeof(*span));
	g_ptr_array_add(import->all_spans, span);
	g_ptr_array_add(import->writer->manifest->inputs, g_strdup(input->path));
	if (recording) {
		g_ptr_array_add(import->recordings, recording);
		kerf_callees_recall(import->callees, recording->symbols);
		span->has_time = recording->stream_sizes->len || recording->manifest->wall_ns;
		span->first_ns = recording->manifest->start_unix_ns;
		span->last_ns = (int64_t)(span->first_ns + recording->manifest->wall_ns);
	}
	if (recording && recording->manifest->imported_streams->len) {
		source = kerf_foreign_open_imported(recording);
		g_ptr_array_add(import->own_sources, source);
	}
	if (source) {
		g_ptr_array_add(import->sources, source);
		g_hash_table_insert(import->spans, source, span);
	}
	return true;
}

static void extend(Span *span, int64_t first_ns, int64_t last_ns)
{
	span->first_ns = span->has_time ? MIN(span->first_ns, first_ns) : first_ns;
	span->last_ns = span->has_time ? MAX(span->last_ns, last_ns) : last_ns;
	span->has_time = true;
}

static Span cover_all(const Import *import)
{
	Span whole = { 0 };

	for (guint i = 0; i < import->all_spans->len; i++) {
		const Span *span = import->all_spans->pdata[i];

		if (span->has_time)
			extend(&whole, span->first_ns, span->last_ns);
		whole.path = span->has_time ? span->path : whole.path;
	}
	return whole;
}

/*
 * Babeltrace 1.5 reads only traces with one clock, so all times become nanoseconds of one. It keeps
 * the zero of the earliest event's clock, unless something comes before that.
 */
static bool set_clock(Import *import, const KerfSourceEvent *first, int64_t *zero_ns,
		      GError **error)
{
	KerfManifest *manifest = import->writer->manifest;
	bool is_timed = first && first->channel->layout->has_clock;
	Span whole = cover_all(import);

	if (is_timed)
		extend(&whole, first->time_ns, first->time_ns);
	*zero_ns = is_timed ? MIN(first->channel->layout->clock_zero_ns, whole.first_ns)
			    : whole.first_ns;
	manifest->clock = g_strdup("imported");
	manifest->clock_hz = KERF_NS_PER_SECOND;
	manifest->start_unix_ns = whole.first_ns;
	manifest->start_time = (uint64_t)whole.first_ns - *zero_ns;
	return kerf_metadata_write(import->writer->metadata, manifest, error);
}

/* CTF readers refuse a trace in which only some events have a time. */
static bool check_clocks(const char *untimed, const char *timed, GError **error)
{
	if (untimed && g_strcmp0(untimed, timed) == 0)
		return kerf_fail(
			error,
			"cannot merge the traces in %s" KERF_CAUSE
			"some have a clock and some have none" KERF_FIX
			"import them one by one, or give it to kerf report, which pools them",
			timed);
	return !untimed || !timed ||
	       kerf_fail(error,
			 "cannot merge %s with %s" KERF_CAUSE
			 "events of the first have no time, and those of the second have" KERF_FIX
			 "import them one by one, or give both to kerf report, which pools them",
			 untimed, timed);
}

static bool store_events(Import *import, KerfSource *merged, const KerfSourceEvent *event,
			 KerfStore *store, GError **error)
{
	g_autoptr(KerfProgress) progress = kerf_progress_new("importing events", 0);
	const char *untimed = NULL, *timed = cover_all(import).path;

	while (event) {
		const KerfLayout *layout = event->channel->layout;
		Span *span = g_hash_table_lookup(import->spans, layout->source);
		KerfCallee *callee;

		if (event->kind) {
			*(layout->has_clock ? &timed : &untimed) = span->path;
			if (layout->has_clock)
				extend(span, event->time_ns, event->time_ns);
			kerf_instrumented_take(import->instrumented, event, &callee);
			if (++import->events % EVENTS_PER_UPDATE == 0)
				kerf_progress_update(progress, import->events);
		}
		/* A recording's manifest has counted its own. */
		import->writer->manifest->lost_events += span->is_recording ? 0 : event->lost;
		if (!check_clocks(untimed, timed, error) || !kerf_store_add(store, event, error) ||
		    !kerf_source_next(merged, &event, error))
			return false;
	}
	return true;
}

static bool finish(Import *import, GError **error)
{
	KerfWriter *writer = import->writer;
	KerfManifest *manifest = writer->manifest;
	Span whole = cover_all(import);

	kerf_callees_store(import->callees, writer->symbols);
	kerf_manifest_add_notes(manifest, kerf_callees_get_notes(import->callees));
	for (guint i = 0; i < import->sources->len; i++)
		kerf_manifest_add_notes(manifest,
					((const KerfSource *)import->sources->pdata[i])->notes);
	manifest->wall_ns = (uint64_t)whole.last_ns - whole.first_ns;
	kerf_streams_flush(writer->streams);
	if (kerf_streams_get_error(writer->streams))
		return kerf_fail(error,
				 "cannot write %s" KERF_CAUSE "%s" KERF_FIX
				 "free some space, or name another place with -o",
				 import->options->output,
				 g_strerror(kerf_streams_get_error(writer->streams)));
	writer->imported_events = import->events;
	return kerf_writer_finish(writer, error);
}

static bool fill(Import *import, const GPtrArray *inputs, GError **error)
{
	g_autoptr(KerfSource) merged = NULL;
	g_autoptr(KerfStore) store = NULL;
	const KerfSourceEvent *event;
	int64_t zero_ns;

	for (guint i = 0; i < inputs->len; i++) {
		if (!open_input(import, inputs->pdata[i], error))
			return false;
	}
	merged = kerf_merge_new(import->sources, false);
	if (!kerf_source_next(merged, &event, error) || !set_clock(import, event, &zero_ns, error))
		return false;
	if (!kerf_copy_recordings(import->recordings, import->writer, zero_ns, error))
		return false;
	kerf_streams_account(import->writer->streams, import->writer->manifest);
	store = kerf_store_new(import->writer, zero_ns);
	if (!store_events(import, merged, event, store, error) || !kerf_store_finish(store, error))
		return false;
	kerf_store_add_settings(store, import->sources,
				import->writer->manifest->stream_sizes->len != 0);
	return finish(import, error);
}

static void note_distance(const Import *import, KerfProfile *profile)
{
	const Span *earliest = NULL, *latest = NULL;

	for (guint i = 0; i < import->all_spans->len; i++) {
		const Span *span = import->all_spans->pdata[i];

		if (span->has_time && (!earliest || span->last_ns < earliest->last_ns))
			earliest = span;
		if (span->has_time && (!latest || span->first_ns > latest->first_ns))
			latest = span;
	}
	if (earliest && earliest->last_ns < latest->first_ns)
		kerf_profile_add_note(profile,
				      "%s ends %s before %s starts; if they should overlap, check "
				      "--time-unit and --clock-offset",
				      earliest->path,
				      kerf_format_duration((double)((uint64_t)latest->first_ns -
								    earliest->last_ns))
					      .text,
				      latest->path);
}

static KerfProfile *describe(const Import *import)
{
	const KerfManifest *manifest = import->writer->manifest;
	const char *output = import->options->output;
	g_autofree char *quoted = kerf_text_quote(output);
	KerfProfile *profile = kerf_profile_new("import");
	Span whole = cover_all(import);

	kerf_profile_set_headline(profile, "imported %s %s into %s",
				  kerf_format_count(manifest->events).text,
				  manifest->events == 1 ? "event" : "events", output);
	kerf_profile_set_summary(profile, "events", kerf_uint(manifest->events));
	kerf_profile_set_summary(profile, "lost_events",
				 kerf_uint(manifest->lost_events + manifest->aged_events));
	kerf_profile_set_summary(profile, "wall_ns",
				 kerf_if(whole.has_time, kerf_uint(manifest->wall_ns)));
	for (guint i = 0; i < manifest->notes->len; i++)
		kerf_profile_add_note(profile, "%s", (const char *)manifest->notes->pdata[i]);
	if (manifest->lost_events)
		kerf_profile_add_note(profile, "%s events were dropped before the import",
				      kerf_format_count(manifest->lost_events).text);
	if (manifest->imported_streams->len + manifest->stream_sizes->len > USUAL_OPEN_FILES)
		kerf_profile_add_note(profile, "it has over 1,000 streams, so other CTF readers "
					       "may need a higher ulimit -n");
	note_distance(import, profile);
	kerf_profile_set_next(profile, "kerf report %s%s", *output == '-' ? "./" : "", quoted);
	return profile;
}

static KerfProfile *write_recording(const GPtrArray *inputs, const char *dir,
				    const KerfImportOptions *options, GError **error)
{
	g_autoptr(KerfWriter) writer = kerf_writer_create(dir, error);
	g_autoptr(GPtrArray) recordings =
		g_ptr_array_new_with_free_func((GDestroyNotify)kerf_recording_free);
	g_autoptr(GPtrArray) own_sources =
		g_ptr_array_new_with_free_func((GDestroyNotify)kerf_source_free);
	g_autoptr(GPtrArray) sources = g_ptr_array_new();
	g_autoptr(GPtrArray) all_spans = g_ptr_array_new_with_free_func(g_free);
	g_autoptr(GHashTable) spans = g_hash_table_new(NULL, NULL);
	g_autoptr(KerfCallees) callees = kerf_callees_new(true, options->debug_dirs);
	g_autoptr(KerfInstrumented) instrumented = kerf_instrumented_new(callees);
	Import import = { options, writer,    recordings, sources,      own_sources,
			  spans,   all_spans, callees,    instrumented, 0 };

	return writer && fill(&import, inputs, error) ? describe(&import) : NULL;
}

static bool fail_to_create(const char *output, GError **error)
{
	return kerf_fail(error,
			 "cannot create %s: %s" KERF_FIX
			 "name a place that you can write to, with -o",
			 output, g_strerror(errno));
}

static bool move_into_place(const char *draft, const char *output, GError **error)
{
	bool replaced, is_moved;
	int lock = kerf_directory_claim(output, &replaced, error);

	if (lock < 0)
		return false;
	is_moved = g_rename(draft, output) == 0 || fail_to_create(output, error);
	if (!is_moved && replaced)
		kerf_directory_discard(output, true);
	close(lock);
	return is_moved;
}

KerfProfile *kerf_import(const char *const *paths, const KerfImportOptions *options, GError **error)
{
	g_autofree char *output = g_strdup(options->output);
	g_autofree char *parent = NULL, *draft = NULL;
	g_autoptr(GPtrArray) inputs = NULL;
	g_autoptr(KerfProfile) profile = NULL;
	KerfGuard guard;

	for (size_t end = strlen(output); end > 1 && output[end - 1] == '/'; end--)
		output[end - 1] = '\0';
	if (!kerf_directory_check(output, error) ||
	    !(inputs = kerf_inputs_open(paths, &options->reading, error)))
		return NULL;
	parent = g_path_get_dirname(output);
	draft = g_build_filename(parent, ".kerf-XXXXXX", NULL);
	guard = kerf_guard_temporary(draft);
	if (g_mkdir_with_parents(parent, 0777) < 0 || g_mkdir(draft, 0777) < 0) {
		kerf_guard_dismiss(&guard);
		fail_to_create(output, error);
		return NULL;
	}
	/* A write past ulimit -f then fails with a message, as on a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	profile = write_recording(inputs, draft, options, error);
	if (!profile || !move_into_place(draft, output, error)) {
		kerf_directory_discard(draft, false);
		g_clear_pointer(&profile, kerf_profile_free);
	}
	kerf_guard_dismiss(&guard);
	return g_steal_pointer(&profile);
}
