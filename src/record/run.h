/* One run of a program under the collector: record.c sets it up, and loop.c sees it through. */
#pragma once

#include "record/record.h"
#include "record/rings.h"
#include "record/samples.h"
#include "target/process.h"

typedef struct {
	const KerfRecordOptions *options;
	KerfCollector collector;
	KerfProcess *process;
	_Atomic uint32_t *doorbell;
	KerfRings *rings; /* NULL without the runtime */
	KerfPerf *perf;   /* these two are NULL without perf_event */
	KerfSamples *samples;
	GError *write_error;
} KerfRun;

/* Writes what is pending and the manifest. After a failure, @run has its write error. */
void kerf_run_checkpoint(KerfRun *run, bool is_last);

/* Releases the program, and collects until the measurement is over. */
bool kerf_run_measure(KerfRun *run, GError **error);
