/* The names and CPU times of a run's threads, which change while it lasts. */
#pragma once

#include "record/record.h"
#include "recording/symbol_log.h"

#define KERF_THREAD_NAME_BYTES 16

typedef struct {
	uint32_t pid, tid;
	uint64_t cpu_ns;
	uint64_t earlier_cpu_ns; /* spent before measuring began */
	char name[KERF_THREAD_NAME_BYTES];

	KerfQueueing queueing;
	bool is_gone; /* from /proc */

	bool is_seen, is_stored;
	uint64_t stored_cpu_ns;
} KerfThread;

/* A table of KerfThread. */
typedef GHashTable KerfThreads;

KerfThreads *kerf_threads_new(void);
/* Lends the thread, which is added if it is new. */
KerfThread *kerf_threads_get(KerfThreads *threads, uint32_t pid, uint32_t tid);

/* @name need not end in NUL. */
void kerf_thread_set_name(KerfThread *thread, const char name[KERF_THREAD_NAME_BYTES]);
/* @total_ns counts from the thread's start. */
void kerf_thread_set_cpu_time(KerfThread *thread, uint64_t total_ns);
/* Leaves out the CPU time so far of the threads of @pid and of its descendants. */
void kerf_threads_start_timing(KerfThreads *threads, uint32_t pid);
/* Reads the name and CPU time of a thread that is still alive. */
void kerf_thread_refresh(KerfThread *thread);
/* Reads the queueing of some living threads, and sums what is known of all. */
KerfQueueing kerf_threads_read_queueing(KerfThreads *threads);

/* Stores what has changed. Unless @is_last, a little more CPU time is not worth a line. */
void kerf_threads_store(KerfThreads *threads, KerfSymbolLog *log, bool is_last);

/* Of the time for which it has been ready to run, how much it waited for a CPU. 0 if it is gone. */
double kerf_thread_read_queued_share(const KerfThread *thread);
