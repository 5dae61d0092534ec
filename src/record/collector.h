/* What the parts of the collector share during one run. */
#pragma once

#include "record/clock.h"
#include "record/namer.h"
#include "record/threads.h"
#include "recording/writer.h"
#include "target/link.h"

typedef struct {
	KerfWriter *writer;
	KerfNotes notes;
	KerfClock clock;
	KerfModules *modules;
	KerfPlanner *planner;
	const KerfHooks *hooks; /* the planner's */
	KerfLink *link;         /* NULL if the program runs without the runtime */
	KerfNamer *namer;
	struct KerfConductor *conductor; /* or NULL */
	struct KerfHeap *heap;           /* likewise */
	KerfThreads *threads;
	bool perf_times_threads; /* its records give their names and CPU times */

	/*
	 * Thunks' return addresses, by pid and number. A forked child has its parent's too, so they
	 * are also kept by number and the id of the program's first space.
	 */
	GHashTable *thunks_by_pid, *thunks_by_image;
} KerfCollector;
