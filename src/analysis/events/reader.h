/* One pass over the events of recordings and other sources, in time order. */
#pragma once

#include "analysis/report.h"
#include "recording/recording.h"
#include "timeline/instrumented.h"

typedef struct {
	const KerfSourceEvent *event; /* NULL at the end. If it tells of a loss, the rest is 0 */
	uint64_t elapsed_ns;          /* since the earliest start or event */
	KerfStep step;                /* in another tracer's function tracing */
	KerfCallee *callee;           /* of that step, or NULL */
} KerfPassing;

typedef struct KerfEventReader KerfEventReader;

/* Of @options it uses the debug directories and whether to salvage. */
KerfEventReader *kerf_event_reader_new(bool reads_binaries, const KerfReportOptions *options);
void kerf_event_reader_free(KerfEventReader *reader);

/* Call these before the first event. What they add must outlive the reader. */
void kerf_event_reader_add_source(KerfEventReader *reader, KerfSource *source);
/* Without @has_packed, only the events that were imported into it. */
void kerf_event_reader_add_recording(KerfEventReader *reader, const KerfRecording *recording,
				     bool has_packed);

/* Lends the next event until the next call. Stop after a failure. */
bool kerf_event_reader_next(KerfEventReader *reader, KerfPassing *passing, GError **error);

/* What the user should know about the events so far. */
void kerf_event_reader_add_notes(const KerfEventReader *reader, KerfProfile *profile);
