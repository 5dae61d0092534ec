/* The names and CPU times of a run's threads, which change while it lasts. */
#pragma once

#include "recording/symbol_log.h"

#define KERF_THREAD_NAME_BYTES 16

typedef struct {
	uint32_t pid, tid;
	uint64_t cpu_ns;
	char name[KERF_THREAD_NAME_BYTES];

	bool is_stored;
	uint64_t stored_cpu_ns;
} KerfThread;

/* A table of KerfThread. */
typedef GHashTable KerfThreads;

KerfThreads *kerf_threads_new(void);
/* Lends the thread, which is added if it is new. */
KerfThread *kerf_threads_get(KerfThreads *threads, uint32_t pid, uint32_t tid);

/* @name need not end in NUL. */
void kerf_thread_set_name(KerfThread *thread, const char name[KERF_THREAD_NAME_BYTES]);
/* Reads the name and CPU time of a thread that is still alive. */
void kerf_thread_refresh(KerfThread *thread);

/* Stores what has changed. Unless @is_last, a little more CPU time is not worth a line. */
void kerf_threads_store(KerfThreads *threads, KerfSymbolLog *log, bool is_last);
