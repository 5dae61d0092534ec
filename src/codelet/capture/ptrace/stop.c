#include "codelet/capture/ptrace/stop.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/time.h"
#include "target/proc.h"
#include "target/run/process.h"

#define OPTIONS                                                                                    \
	(PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK |  \
	 PTRACE_O_TRACEEXEC)
#define SYSTEM_CALL_STOP (SIGTRAP | 0x80)
#define MAX_QUEUED_SIGNALS 64
/* Most stops come at once, and waking from a sleep takes longer than they do. */
#define SPIN_NS 50000

static bool keeps_quiet;

bool kerf_stop_seize(pid_t pid)
{
	return ptrace(PTRACE_SEIZE, pid, NULL, (long)OPTIONS) == 0;
}

void kerf_stop_tie_to_kerf(pid_t tid, bool is_tied)
{
	ptrace(PTRACE_SETOPTIONS, tid, NULL, (long)(OPTIONS | (is_tied ? PTRACE_O_EXITKILL : 0)));
}

/* A counting perf_event sends SIGSTOP, which no thread can block. */
static bool is_for_kerf(const siginfo_t *signal)
{
	return (signal->si_signo == SIGTRAP && signal->si_code == TRAP_HWBKPT) ||
	       (signal->si_signo == SIGSTOP && signal->si_code == POLL_IN);
}

bool kerf_stop_hide_interruption(pid_t tid)
{
	KerfThreadState state;

	return kerf_arch_state_read(tid, &state) && kerf_arch_state_hide_interruption(&state) &&
	       kerf_arch_state_write(tid, &state);
}

static KerfStop classify(pid_t tid, int status)
{
	int number = status & 0xff, event = status >> 8;
	siginfo_t signal = { 0 };
	unsigned long child = 0;

	if (event == PTRACE_EVENT_EXEC)
		return (KerfStop){ .kind = KERF_STOP_EXEC, .tid = tid };
	if (event && event != PTRACE_EVENT_STOP) {
		ptrace(PTRACE_GETEVENTMSG, tid, NULL, &child);
		return (KerfStop){ .kind = KERF_STOP_BIRTH, .tid = tid, .child = (pid_t)child };
	}
	if (number == SYSTEM_CALL_STOP)
		return (KerfStop){ .kind = KERF_STOP_SYSTEM_CALL, .tid = tid };
	if (!event && ptrace(PTRACE_GETSIGINFO, tid, NULL, &signal) == 0 && is_for_kerf(&signal))
		return (KerfStop){ .kind = KERF_STOP_TRIPPED,
				   .tid = tid,
				   .slots = number == SIGTRAP ? kerf_arch_get_watch_hits(tid) : 0 };
	/* Under ptrace even a signal that is ignored interrupts a wait. */
	kerf_stop_hide_interruption(tid);
	if (event)
		return (KerfStop){ .kind = number == SIGTRAP ? KERF_STOP_PLAIN
							     : KERF_STOP_JOB_CONTROL,
				   .tid = tid };
	return (KerfStop){ .kind = KERF_STOP_SIGNAL, .tid = tid, .signal = number };
}

static KerfStop look(pid_t tid)
{
	siginfo_t news = { 0 };

	if (waitid(tid ? P_PID : P_ALL, tid, &news, WSTOPPED | WNOHANG | __WALL) < 0)
		return (KerfStop){ .kind = tid ? KERF_STOP_GONE : KERF_STOP_NONE, .tid = tid };
	if (!news.si_pid || news.si_code != CLD_TRAPPED)
		return (KerfStop){ .kind = KERF_STOP_NONE, .tid = tid };
	return classify(news.si_pid, news.si_status);
}

void kerf_stop_keep_quiet(void)
{
	keeps_quiet = true;
}

KerfStop kerf_stop_await(pid_t tid, uint64_t timeout_ns)
{
	static int can_spin = -1;
	uint64_t began = kerf_monotonic_ns();
	bool has_slept = false, spins = !keeps_quiet;
	sigset_t child;

	if (can_spin < 0)
		can_spin = g_get_num_processors() > 1;
	keeps_quiet = false;
	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	for (;;) {
		KerfStop stop = look(tid);
		uint64_t waited_ns = kerf_monotonic_ns() - began, left_ns = timeout_ns - waited_ns;

		if (stop.kind || waited_ns >= timeout_ns || (has_slept && !tid))
			return stop;
		if (can_spin && spins && waited_ns < SPIN_NS)
			continue;
		sigtimedwait(&child, NULL,
			     &(struct timespec){ (time_t)(left_ns / KERF_NS_PER_SECOND),
						 (long)(left_ns % KERF_NS_PER_SECOND) });
		has_slept = true;
	}
}

bool kerf_stop_is_pending(pid_t tid)
{
	siginfo_t news = { 0 };

	return waitid(tid ? P_PID : P_ALL, tid, &news, WSTOPPED | WNOHANG | WNOWAIT | __WALL) < 0 ||
	       news.si_pid;
}

bool kerf_stop_is_gone(pid_t tid)
{
	return waitid(P_PID, tid, &(siginfo_t){ 0 }, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0;
}

void kerf_stop_resume(const KerfStop *stop, bool steps_system_calls)
{
	if (stop->kind == KERF_STOP_JOB_CONTROL)
		ptrace(PTRACE_LISTEN, stop->tid, NULL, NULL);
	else
		ptrace(steps_system_calls ? PTRACE_SYSCALL : PTRACE_CONT, stop->tid, NULL,
		       (long)stop->signal);
}

bool kerf_stop_set_blocked(pid_t tid, int signal, bool is_blocked)
{
	uint64_t bit = UINT64_C(1) << (signal - 1), mask;

	if (ptrace(PTRACE_GETSIGMASK, tid, sizeof(mask), &mask) < 0 || !(mask & bit) != is_blocked)
		return false;
	mask ^= bit;
	return ptrace(PTRACE_SETSIGMASK, tid, sizeof(mask), &mask) == 0;
}

bool kerf_stop_is_to_trip(pid_t tid)
{
	siginfo_t queued[MAX_QUEUED_SIGNALS];
	struct __ptrace_peeksiginfo_args all = { .nr = MAX_QUEUED_SIGNALS };

	for (long i = ptrace(PTRACE_PEEKSIGINFO, tid, &all, queued); i > 0; i--)
		if (is_for_kerf(&queued[i - 1]))
			return true;
	return false;
}

bool kerf_stop_detach(const KerfStop *stop)
{
	if (kerf_stop_is_to_trip(stop->tid)) {
		ptrace(PTRACE_CONT, stop->tid, NULL, (long)stop->signal);
		return false;
	}
	return ptrace(PTRACE_DETACH, stop->tid, NULL, (long)stop->signal) == 0;
}

uint64_t kerf_stop_read_cpu_ns(pid_t tid)
{
	g_autofree char *statistics = NULL;

	/* The time is complete once the thread is off its CPU, which ptrace waits for. */
	kerf_arch_get_watch_hits(tid);
	statistics = kerf_proc_read(tid, tid, "schedstat");
	return statistics ? g_ascii_strtoull(statistics, NULL, 10) : 0;
}
