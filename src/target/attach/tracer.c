#include "target/attach/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/error.h"
#include "base/time.h"
#include "target/attach/checks.h"
#include "target/proc.h"
#include "target/run/process.h"
#include "target/session.h"

#define PATIENCE_NS (KERF_ATTACH_PATIENCE_SECONDS * KERF_NS_PER_SECOND)
#define SHORT_PATIENCE_NS (50 * KERF_NS_PER_MS)
#define REAP_INTERVAL_US 50000
#define SYSCALL_STOP (SIGTRAP | 0x80)

/*
 * An exec waits until the tracer has reaped the process's other threads, and seizing waits until
 * the exec is over. So another thread has to reap.
 */
static gpointer reap(gpointer data)
{
	const KerfTracer *tracer = data;

	while (!g_async_queue_timeout_pop(tracer->to_reaper, REAP_INTERVAL_US)) {
		g_autoptr(GArray) tids = kerf_process_list_threads(tracer->pid);

		for (guint i = 0; i < tids->len; i++) {
			pid_t tid = g_array_index(tids, pid_t, i);

			if (kerf_process_is_zombie(tid))
				waitpid(tid, NULL, WNOHANG | __WALL);
		}
	}
	return NULL;
}

KerfTracer *kerf_tracer_new(uint32_t pid, _Atomic uint32_t *doorbell)
{
	KerfTracer *tracer = g_new0(KerfTracer, 1);

	tracer->pid = pid;
	tracer->doorbell = doorbell;
	tracer->threads = g_ptr_array_new_with_free_func(g_free);
	tracer->to_reaper = g_async_queue_new();
	tracer->reaper = g_thread_new("reaper", reap, tracer);
	return tracer;
}

void kerf_tracer_free(KerfTracer *tracer)
{
	if (!tracer)
		return;
	kerf_tracer_release_others(tracer, NULL);
	g_async_queue_push(tracer->to_reaper, tracer);
	g_thread_join(tracer->reaper);
	g_async_queue_unref(tracer->to_reaper);
	g_ptr_array_unref(tracer->threads);
	g_free(tracer);
}

static void resume(KerfTracee *tracee, long signal)
{
	tracee->phase = KERF_TRACEE_RUNS;
	if (!tracee->steps_syscalls)
		ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
	ptrace(tracee->steps_syscalls ? PTRACE_SYSCALL : PTRACE_CONT, tracee->tid, NULL, signal);
}

void kerf_tracee_run_to_syscall(KerfTracee *tracee)
{
	tracee->steps_syscalls = true;
	resume(tracee, 0);
}

bool kerf_tracee_poll(KerfTracee *tracee)
{
	int status;
	pid_t found = tracee->phase == KERF_TRACEE_RUNS
			      ? waitpid((pid_t)tracee->tid, &status, WNOHANG | __WALL)
			      : 0;

	if (!found)
		return tracee->phase != KERF_TRACEE_RUNS;
	if (found < 0 || !WIFSTOPPED(status) ||
	    !kerf_arch_state_read((pid_t)tracee->tid, &tracee->state)) {
		tracee->phase = KERF_TRACEE_GONE;
		return true;
	}
	if (kerf_arch_state_hide_interruption(&tracee->state))
		kerf_arch_state_write((pid_t)tracee->tid, &tracee->state);
	if (status >> 16 == PTRACE_EVENT_STOP) {
		tracee->phase = KERF_TRACEE_STOPPED;
		tracee->is_suspended = WSTOPSIG(status) != SIGTRAP;
	} else if (WSTOPSIG(status) == SYSCALL_STOP) {
		tracee->phase = KERF_TRACEE_AT_SYSCALL;
	} else {
		resume(tracee, WSTOPSIG(status));
	}
	return tracee->phase != KERF_TRACEE_RUNS;
}

static bool has_ended(const KerfTracer *tracer, uint32_t tid)
{
	g_autofree char *status = kerf_proc_read(tracer->pid, tid, "status");

	return kerf_proc_has_ended(status);
}

static bool await_stop(KerfTracer *tracer, KerfTracee *tracee, uint64_t deadline)
{
	for (;;) {
		uint32_t rung = *tracer->doorbell;

		if (kerf_tracee_poll(tracee))
			return true;
		/* The first thread's end is not reported while others live. */
		if (tracee->tid == tracer->pid && has_ended(tracer, tracee->tid))
			tracee->phase = KERF_TRACEE_GONE;
		else if (kerf_monotonic_ns() > deadline)
			return false;
		else
			kerf_futex_wait(tracer->doorbell, rung, KERF_NS_PER_MS);
	}
}

bool kerf_tracer_interrupt(KerfTracer *tracer, KerfTracee *tracee)
{
	uint64_t deadline = kerf_monotonic_ns() + PATIENCE_NS;

	tracee->steps_syscalls = false;
	if (tracee->phase == KERF_TRACEE_RUNS)
		ptrace(PTRACE_INTERRUPT, tracee->tid, NULL, NULL);
	while (await_stop(tracer, tracee, deadline) && tracee->phase == KERF_TRACEE_AT_SYSCALL)
		resume(tracee, 0);
	return tracee->phase == KERF_TRACEE_STOPPED;
}

static bool seize(KerfTracer *tracer, uint32_t tid, GError **error)
{
	KerfTracee *tracee;

	if (ptrace(PTRACE_SEIZE, tid, NULL, (long)PTRACE_O_TRACESYSGOOD) < 0) {
		int cause = errno;

		return cause == ESRCH || has_ended(tracer, tid) ||
		       kerf_attach_fail_ptrace(tracer->pid, cause, error);
	}
	ptrace(PTRACE_INTERRUPT, tid, NULL, NULL);
	tracee = g_new0(KerfTracee, 1);
	tracee->tid = tid;
	g_ptr_array_add(tracer->threads, tracee);
	return true;
}

static KerfTracee *find(const KerfTracer *tracer, uint32_t tid)
{
	for (guint i = 0; i < tracer->threads->len; i++)
		if (((KerfTracee *)tracer->threads->pdata[i])->tid == tid)
			return tracer->threads->pdata[i];
	return NULL;
}

bool kerf_tracer_stop(KerfTracer *tracer, uint32_t tid, KerfTracee **tracee, GError **error)
{
	/* One that was slow to stop before gets its turn now, or must not stay stopped. */
	kerf_tracer_release_others(tracer, find(tracer, tid));
	if (!find(tracer, tid) && !seize(tracer, tid, error))
		return false;
	*tracee = find(tracer, tid);
	if (*tracee)
		await_stop(tracer, *tracee, kerf_monotonic_ns() + SHORT_PATIENCE_NS);
	if (*tracee && (*tracee)->phase != KERF_TRACEE_STOPPED)
		*tracee = NULL;
	return true;
}

static bool sleeps_deeply(const KerfTracer *tracer, uint32_t tid)
{
	g_autofree char *status = kerf_proc_read(tracer->pid, tid, "status");

	return kerf_proc_get_state(status) == 'D';
}

/* Returns one that has not stopped, at @deadline or as soon as it seems that it cannot. */
static KerfTracee *await_each(KerfTracer *tracer, uint64_t deadline)
{
	for (guint i = tracer->threads->len; i--;) {
		KerfTracee *tracee = tracer->threads->pdata[i];

		while (!await_stop(tracer, tracee, kerf_monotonic_ns() + SHORT_PATIENCE_NS))
			if (sleeps_deeply(tracer, tracee->tid) || kerf_monotonic_ns() > deadline)
				return tracee;
		if (tracee->phase == KERF_TRACEE_GONE)
			g_ptr_array_remove_index(tracer->threads, i);
	}
	return NULL;
}

static bool await_all(KerfTracer *tracer, uint64_t deadline, GError **error)
{
	for (const KerfTracee *slow; (slow = await_each(tracer, deadline));) {
		/* The others need not wait with it. */
		kerf_tracer_release_others(tracer, slow);
		if (kerf_monotonic_ns() > deadline)
			return kerf_attach_fail(
				tracer->pid, error,
				"its thread %u did not stop within %d s, as when it waits for a "
				"disk or in vfork" KERF_FIX "try again",
				slow->tid, KERF_ATTACH_PATIENCE_SECONDS);
	}
	return true;
}

static bool seize_listed(KerfTracer *tracer, GError **error)
{
	g_autoptr(GArray) tids = kerf_process_list_threads(tracer->pid);
	g_autoptr(GHashTable) held = g_hash_table_new(NULL, NULL);

	for (guint i = 0; i < tracer->threads->len; i++)
		g_hash_table_add(held,
				 GUINT_TO_POINTER(((KerfTracee *)tracer->threads->pdata[i])->tid));
	for (guint i = 0; i < tids->len; i++) {
		uint32_t tid = g_array_index(tids, uint32_t, i);

		if (!g_hash_table_contains(held, GUINT_TO_POINTER(tid)) &&
		    !seize(tracer, tid, error))
			return false;
	}
	return true;
}

/* A listing may skip threads while others end, and a running thread may start more. */
static bool holds_all(const KerfTracer *tracer)
{
	g_autofree char *status = kerf_proc_read(tracer->pid, tracer->pid, "status");

	return tracer->threads->len + kerf_proc_has_ended(status) >=
	       kerf_proc_get_number(status, "Threads");
}

bool kerf_tracer_stop_all(KerfTracer *tracer, GError **error)
{
	uint64_t deadline = kerf_monotonic_ns() + PATIENCE_NS;

	do {
		bool has_seized = seize_listed(tracer, error);

		if (!await_all(tracer, deadline, has_seized ? error : NULL) || !has_seized)
			return false;
		if (holds_all(tracer))
			return true;
	} while (kerf_monotonic_ns() < deadline);
	return kerf_attach_fail(tracer->pid, error,
				"its threads keep coming and going" KERF_FIX "try again");
}

/* Returns false if it has yet to stop. */
static bool let_go(KerfTracee *tracee)
{
	if (!kerf_tracee_poll(tracee))
		return false;
	if (ptrace(PTRACE_DETACH, tracee->tid, NULL, NULL) < 0)
		waitpid((pid_t)tracee->tid, NULL, WNOHANG | __WALL);
	return true;
}

void kerf_tracer_release(KerfTracer *tracer, KerfTracee *tracee)
{
	if (let_go(tracee))
		g_ptr_array_remove(tracer->threads, tracee);
}

void kerf_tracer_release_others(KerfTracer *tracer, const KerfTracee *kept)
{
	for (guint i = tracer->threads->len; i--;)
		if (tracer->threads->pdata[i] != kept && let_go(tracer->threads->pdata[i]))
			g_ptr_array_remove_index(tracer->threads, i);
}
