/*
 * One pass over a recording, a trace or a log, for the exporters: each selected call, sample and
 * other event, with its thread. Times are nanoseconds since the start.
 */
#pragma once

#include "analysis/catalog.h"
#include "analysis/report.h"
#include "timeline/calls.h"

/* The ids that Kerf makes up for threads and processes without one start past all of Linux's. */
#define KERF_FIRST_MADE_UP_ID 10000000

typedef struct {
	uint32_t number; /* from 0, in the order met */
	uint64_t pid, tid;
	const char *name; /* or NULL */
	bool is_selected;
} KerfSweepThread;

/* The first two are needed. Each gets @data. */
typedef struct {
	uint32_t (*tag_call)(uint32_t caller_tag, uint32_t function, void *data);
	void (*visit_calls)(const KerfCall *calls, size_t count, void *data);
	/* Of Kerf's own, all but entries and exits. Its id is in the recording's symbols. */
	void (*visit_event)(const KerfEvent *event, uint64_t ns, void *data);
	/* Of another tracer or a log, likewise. */
	void (*visit_imported)(const KerfSourceEvent *event, uint64_t ns, void *data);
	void *data;
} KerfSweepVisitors;

typedef struct {
	const KerfInput *input;
	const KerfReportOptions *options;
	KerfCatalog *catalog;          /* whose numbers the calls' functions are */
	KerfRecording *recording;      /* NULL for a trace or a log */
	uint32_t *numbers;             /* of the recording's functions, by stored id */
	GPtrArray *threads;            /* of KerfSweepThread */
	const KerfSweepThread *thread; /* of the entry or the event at hand, but not of a call */
} KerfSweep;

/* All three must outlive the result. */
KerfSweep *kerf_sweep_open(const KerfInput *input, const KerfReportOptions *options,
			   KerfCatalog *catalog, GError **error);
void kerf_sweep_free(KerfSweep *sweep);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfSweep, kerf_sweep_free)

/* Call it once. @profile gets the input's meta, and notes on what is missing from it. */
bool kerf_sweep_run(KerfSweep *sweep, const KerfSweepVisitors *visitors, KerfProfile *profile,
		    GError **error);
