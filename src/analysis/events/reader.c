#include "analysis/events/reader.h"

#include "analysis/events/select.h"
#include "base/units.h"
#include "recording/foreign/foreign.h"
#include "recording/source/merge.h"
#include "recording/source/packed.h"

struct KerfEventReader {
	GPtrArray *sources, *own_sources;
	KerfSource *merged; /* from the first event on */
	KerfCallees *callees;
	KerfInstrumented *instrumented;
	bool salvages, has_foreign;
	int64_t start_ns; /* the earliest of the recordings' starts and the events so far */
	uint64_t lost;
};

KerfEventReader *kerf_event_reader_new(bool reads_binaries, const KerfReportOptions *options)
{
	KerfEventReader *reader = g_new(KerfEventReader, 1);

	*reader = (KerfEventReader){
		.sources = g_ptr_array_new(),
		.own_sources = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_source_free),
		.callees = kerf_callees_new(reads_binaries, options->debug_dirs),
		.salvages = options->salvages,
		.start_ns = INT64_MAX,
	};
	reader->instrumented = kerf_instrumented_new(reader->callees);
	return reader;
}

void kerf_event_reader_free(KerfEventReader *reader)
{
	if (!reader)
		return;
	kerf_instrumented_free(reader->instrumented);
	kerf_callees_free(reader->callees);
	kerf_source_free(reader->merged);
	g_ptr_array_unref(reader->sources);
	g_ptr_array_unref(reader->own_sources);
	g_free(reader);
}

void kerf_event_reader_add_source(KerfEventReader *reader, KerfSource *source)
{
	g_ptr_array_add(reader->sources, source);
	reader->has_foreign = true;
}

static void add_own_source(KerfEventReader *reader, KerfSource *source)
{
	g_ptr_array_add(reader->own_sources, source);
	g_ptr_array_add(reader->sources, source);
}

void kerf_event_reader_add_recording(KerfEventReader *reader, const KerfRecording *recording,
				     bool has_packed)
{
	if (recording->stream_sizes->len)
		reader->start_ns = MIN(reader->start_ns, recording->manifest->start_unix_ns);
	for (guint i = 0; has_packed && i < recording->stream_sizes->len; i++)
		add_own_source(reader, kerf_packed_open(recording, i));
	if (recording->manifest->imported_streams->len) {
		kerf_callees_recall(reader->callees, recording->symbols);
		add_own_source(reader, kerf_foreign_open_imported(recording));
		reader->has_foreign = true;
	}
}

bool kerf_event_reader_next(KerfEventReader *reader, KerfPassing *passing, GError **error)
{
	const KerfSourceEvent *event;

	if (!reader->merged)
		reader->merged = kerf_merge_new(reader->sources, reader->salvages);
	if (!kerf_source_next(reader->merged, &event, error))
		return false;
	*passing = (KerfPassing){ .event = event };
	if (!event || !event->kind) {
		reader->lost += event ? event->lost : 0;
		return true;
	}
	if (event->kind->layout->has_clock)
		reader->start_ns = MIN(reader->start_ns, event->time_ns);
	passing->elapsed_ns = kerf_elapsed_ns(reader->start_ns, event->time_ns);
	if (reader->has_foreign)
		passing->step =
			kerf_instrumented_take(reader->instrumented, event, &passing->callee);
	return true;
}

static void add_notes(KerfProfile *profile, const GPtrArray *notes)
{
	for (guint i = 0; i < notes->len; i++)
		kerf_profile_add_note(profile, "%s", (const char *)notes->pdata[i]);
}

void kerf_event_reader_add_notes(const KerfEventReader *reader, KerfProfile *profile)
{
	for (guint i = 0; i < reader->sources->len; i++)
		add_notes(profile, ((const KerfSource *)reader->sources->pdata[i])->notes);
	if (reader->merged)
		add_notes(profile, reader->merged->notes);
	add_notes(profile, kerf_callees_get_notes(reader->callees));
	if (reader->lost)
		kerf_profile_add_note(profile, "%s events were dropped while these were recorded",
				      kerf_format_count(reader->lost).text);
}
