/* One run under the collector: record.c sets it up, loop.c sees it through, finish.c ends it. */
#pragma once

#include "record/conductor.h"
#include "record/heap.h"
#include "record/preflight.h"
#include "record/rings/rings.h"
#include "record/sampling/samples.h"
#include "record/sieve/sieve.h"
#include "target/affinity.h"
#include "target/attach/attach.h"

typedef struct {
	const KerfRecordOptions *options;
	int job_lock; /* on a rank's folder, or -1 */
	KerfCollector collector;
	KerfProcess *process;
	KerfAttachment *attachment; /* NULL unless a running process got the runtime */
	KerfDriver *driver;
	KerfAffinity affinity;
	_Atomic uint32_t *doorbell;
	KerfRings *rings; /* NULL without the runtime */
	KerfPerf *perf;   /* these two are NULL without perf_event */
	KerfSamples *samples;
	KerfSieve *sieve; /* NULL if all events are kept */
	bool was_ready;
	const char *program;
	off_t stdin_offset;
	GError *write_error;
	GError *failure; /* between two runs of the program */
} KerfRun;

void kerf_run_clear(KerfRun *run);

void kerf_run_describe(KerfRun *run, const KerfPreflight *preflight);

/* Prepares the program's process. */
bool kerf_run_launch(KerfRun *run, GError **error);
/* Ends a server whose load is over. Returns whether this run of the program went well. */
bool kerf_run_end_one(KerfRun *run);
/* Prepares the next run, if there can be one. */
bool kerf_run_again(KerfRun *run);
/* Adds what @process, which has ended, used to the manifest. */
void kerf_run_add_usage(KerfRun *run, const KerfProcess *process);

/* Writes what is pending and the manifest. After a failure, @run has its write error. */
void kerf_run_checkpoint(KerfRun *run, bool is_last);

/* Releases the program, and collects until the measurement is over. */
bool kerf_run_measure(KerfRun *run, GError **error);

/* Completes the recording, and waits for a program that Kerf started. */
bool kerf_run_finish(KerfRun *run, GError **error);

/* These are for a running process. The first takes over @remote. */
bool kerf_run_attach(KerfRun *run, KerfRemote *remote, GError **error);
void kerf_run_say_attached(const KerfRun *run);
bool kerf_run_is_attachment_over(KerfRun *run);
void kerf_run_detach(KerfRun *run);
