/* The stops of a program's threads, which Kerf has traced since it began. Block SIGCHLD first. */
#pragma once

#include "arch/debug.h"

typedef enum {
	KERF_STOP_NONE, /* yet */
	KERF_STOP_GONE,
	KERF_STOP_PLAIN, /* Kerf interrupted it, or it is new */
	KERF_STOP_JOB_CONTROL,
	KERF_STOP_SIGNAL,
	KERF_STOP_BIRTH,
	KERF_STOP_EXEC,
	KERF_STOP_SYSTEM_CALL,
	KERF_STOP_TRIPPED, /* by a debug register, or by a perf_event that counts calls */
} KerfStopKind;

typedef struct {
	KerfStopKind kind;
	pid_t tid;
	int signal;     /* for the program */
	unsigned slots; /* a bit for each debug register that caused it */
	pid_t child;
} KerfStop;

/* Traces @pid with all that it starts. */
bool kerf_stop_seize(pid_t pid);
/* While Kerf has a thread in a state that it could not leave by itself. */
void kerf_stop_tie_to_kerf(pid_t tid, bool is_tied);

/* The next stop of @tid. With 0, of any thread, and then it returns early when some child ends. */
KerfStop kerf_stop_await(pid_t tid, uint64_t timeout_ns);
/* The next wait does not spin, which would slow a call that is being timed on a shared core. */
void kerf_stop_keep_quiet(void);
/* Whether it, or with 0 any thread, has a stop to report or has ended. */
bool kerf_stop_is_pending(pid_t tid);

/* Whether Kerf traces it no longer, and has nothing of it to reap. */
bool kerf_stop_is_gone(pid_t tid);

/* Makes a wait that has just failed with EINTR start again, unless a handler runs. Returns whether
 * there was one. */
bool kerf_stop_hide_interruption(pid_t tid);

/* Returns whether that changed its mask. */
bool kerf_stop_set_blocked(pid_t tid, int signal, bool is_blocked);
/* Whether a signal that is meant for Kerf is still to come. */
bool kerf_stop_is_to_trip(pid_t tid);

void kerf_stop_resume(const KerfStop *stop, bool steps_system_calls);
/* Returns false, with the thread resumed, if it is still to trip. */
bool kerf_stop_detach(const KerfStop *stop);

/* The CPU time of a stopped thread, or 0. */
uint64_t kerf_stop_read_cpu_ns(pid_t tid);
