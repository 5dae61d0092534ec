/*
 * Stopping another process's threads with ptrace, and letting them go. Signals reach them as they
 * would have, and a system call that a stop interrupts starts again. Use it from one thread.
 */
#pragma once

#include "arch/thread.h"

/* How long a thread gets to stop, or to finish what it was made to do. */
#define KERF_ATTACH_PATIENCE_SECONDS 5

typedef enum {
	KERF_TRACEE_RUNS,
	KERF_TRACEE_STOPPED,
	KERF_TRACEE_AT_SYSCALL,
	KERF_TRACEE_GONE,
} KerfTraceePhase;

typedef struct {
	uint32_t tid;
	KerfTraceePhase phase;
	KerfThreadState state;
	bool is_suspended; /* by job control, so it will not run when it is let go */
	bool is_checked;   /* for the caller */
	bool steps_syscalls;
} KerfTracee;

typedef struct {
	uint32_t pid;
	GPtrArray *threads; /* KerfTracee *: those that are held */

	_Atomic uint32_t *doorbell;
	GThread *reaper;
	GAsyncQueue *to_reaper;
} KerfTracer;

/* SIGCHLD must ring @doorbell. */
KerfTracer *kerf_tracer_new(uint32_t pid, _Atomic uint32_t *doorbell);
/* Lets all threads go. */
void kerf_tracer_free(KerfTracer *tracer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfTracer, kerf_tracer_free)

/* Stops one thread, and lets the others go. @tracee gets NULL if it has ended, or does not stop
 * soon. */
bool kerf_tracer_stop(KerfTracer *tracer, uint32_t tid, KerfTracee **tracee, GError **error);
/* Stops all that are not held yet. There are none if the process has ended. */
bool kerf_tracer_stop_all(KerfTracer *tracer, GError **error);

/* Frees @tracee, unless it has yet to stop. */
void kerf_tracer_release(KerfTracer *tracer, KerfTracee *tracee);
/* Lets all go but @kept, which may be NULL. */
void kerf_tracer_release_others(KerfTracer *tracer, const KerfTracee *kept);

/* Lets a held thread run until its next system call. */
void kerf_tracee_run_to_syscall(KerfTracee *tracee);
/* Takes note of what has happened to it. Returns false while it still runs. */
bool kerf_tracee_poll(KerfTracee *tracee);
/* Brings a held thread to an ordinary stop, which comes before any more of its code. */
bool kerf_tracer_interrupt(KerfTracer *tracer, KerfTracee *tracee);

/* The kernel's own workers, as of io_uring, have no code or stack in the program. */
static inline bool kerf_tracee_runs_code(const KerfTracee *tracee)
{
	return kerf_arch_state_get_registers(&tracee->state).value[KERF_ARCH_SP];
}
