#include "runtime/sampler.h"

#include <signal.h>
#include <time.h>

#include "runtime/attach.h"
#include "runtime/causal/delays.h"
#include "runtime/causal/samples.h"
#include "runtime/modules.h"
#include "runtime/session.h"
#include "runtime/stack.h"
#include "runtime/system.h"
#include "runtime/thread.h"

/* A thread's tick counts, the caller's for 0: user and system time together, and user time alone.
 */
#define CLOCK_THREAD_TICKS(tid) ((int)(~(uint32_t)(tid) << 3 | 4))
#define CLOCK_THREAD_USER_TICKS(tid) ((int)(~(uint32_t)(tid) << 3 | 5))

/* Shorter than any tick, so that the timer fires at each one. */
#define TIMER_INTERVAL_NS 100000

/* A stopped thread is on its way back into a system call, which a signal would make fail. */
#define LONGER_THAN_A_TICK_NS 10500000

typedef void signal_handler(int, siginfo_t *, void *);

static signal_handler *cancel_handler;
static struct kerf_arch_sigaction replaced;
static bool has_stopped;

/* The whole periods from @origin to @now, by which @origin then advances. */
static uint32_t take_periods(uint64_t *origin, uint64_t now)
{
	int64_t period = (int64_t)kerf_rt_session->settings.sample_period_ns;
	int64_t periods = (int64_t)(now - *origin) / period;

	if (periods <= 0)
		return 0;
	*origin += periods * period;
	return (uint32_t)periods;
}

static void take_sample(struct kerf_rt_thread *thread, const void *context)
{
	uint64_t all = kerf_rt_read_clock(CLOCK_THREAD_TICKS(0));
	uint64_t user = kerf_rt_read_clock(CLOCK_THREAD_USER_TICKS(0));
	struct kerf_wire_sample sample = {
		.user_weight = take_periods(&thread->user_origin_ns, user),
		.kernel_weight = take_periods(&thread->kernel_origin_ns, all - user),
	};
	struct kerf_arch_registers registers;

	/* All that is known of it, should the process be killed. */
	thread->writer.ring->cpu_ns = kerf_rt_read_clock(CLOCK_THREAD_CPUTIME_ID);
	kerf_rt_read_context(context, &registers);
	if (kerf_rt_session_is_recording())
		kerf_rt_take_stack(&thread->writer, &registers, sample, NULL);
}

static __attribute__((noinline)) void pass_on_cancellation(int signal, siginfo_t *info,
							   void *context)
{
	const struct kerf_rt_causal *causal = kerf_rt_causal_get();
	uint64_t mask = ((ucontext_t *)context)->uc_sigmask.__val[0];
	ucontext_t copy;
	uint64_t *pc = (uint64_t *)((char *)&copy + kerf_arch_context_offset(KERF_ARCH_PC));

	kerf_rt_copy(&copy, context, offsetof(ucontext_t, uc_sigmask) + sizeof(mask));
	/* From version 2.41, glibc cancels a thread only if it is at glibc's own system call. */
	if (causal && causal->call_pc && *pc != (uintptr_t)kerf_arch_call_made &&
	    kerf_rt_is_in_runtime(*pc)) {
		*pc = causal->call_pc;
		context = &copy;
	}
	/* It may unwind the thread, whose clean-up should run with its usual mask. */
	kerf_rt_set_signal_mask(mask | UINT64_C(1) << (KERF_RT_SAMPLE_SIGNAL - 1));
	cancel_handler(signal, info, context);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();
	bool is_from_perf = info->si_code == POLL_IN;

	if (info->si_code != SI_TIMER && !is_from_perf) {
		if (cancel_handler)
			pass_on_cancellation(signal, info, context);
	} else if (!thread || !thread->has_timer) {
		return;
	} else if (!kerf_rt_session_is_open()) {
		kerf_rt_thread_delete_timer(thread);
	} else if (kerf_rt_is_causal()) {
		kerf_rt_causal_take_signal(thread, context);
	} else {
		take_sample(thread, context);
	}
}

void kerf_rt_sampler_init(void)
{
	struct kerf_arch_sigaction old = { 0 };
	struct kerf_arch_sigaction action = {
		.handler = on_signal,
		.flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | KERF_ARCH_SA_RESTORER,
		.restorer = kerf_arch_sigreturn,
		.mask = UINT64_MAX,
	};

	if (!kerf_rt_session->settings.sample_period_ns)
		return;
	kerf_rt_syscall(SYS_rt_sigaction, KERF_RT_SAMPLE_SIGNAL, &action, &old,
			sizeof(action.mask));
	kerf_rt_control.has_timers = true;
	if (old.handler == on_signal)
		return;
	replaced = old;
	cancel_handler = old.flags & SA_SIGINFO ? old.handler : NULL;
}

void kerf_rt_sampler_finish(void)
{
	struct kerf_arch_sigaction now = { 0 }, ignore = { .handler = SIG_IGN };

	kerf_rt_threads_delete_timers();
	kerf_rt_control.has_timers = false;
	kerf_rt_syscall(SYS_rt_sigaction, KERF_RT_SAMPLE_SIGNAL, NULL, &now, sizeof(now.mask));
	/* Ignoring it discards the timers' last signals. It would a cancellation too. */
	if (now.handler != on_signal || cancel_handler)
		return;
	kerf_rt_syscall(SYS_rt_sigaction, KERF_RT_SAMPLE_SIGNAL, &ignore, NULL, sizeof(now.mask));
	kerf_rt_syscall(SYS_rt_sigaction, KERF_RT_SAMPLE_SIGNAL, &replaced, NULL, sizeof(now.mask));
}

void kerf_rt_sampler_guard_handler(struct kerf_arch_entry *entry)
{
	const struct sigaction *action = (const void *)entry->arguments[1];

	if ((int)entry->arguments[0] != KERF_RT_SAMPLE_SIGNAL || !action)
		return;
	if (action->sa_flags & SA_SIGINFO)
		cancel_handler = action->sa_sigaction;
	entry->arguments[1] = 0;
}

uint64_t kerf_rt_sampler_choose_phase(void)
{
	return (kerf_arch_cycles() * UINT64_C(0x9e3779b97f4a7c15) >> 24) %
	       kerf_rt_session->settings.sample_period_ns;
}

bool kerf_rt_sampler_create_timer(struct kerf_rt_thread *thread, int clock)
{
	struct sigevent event;

	event.sigev_value.sival_ptr = NULL;
	event.sigev_signo = KERF_RT_SAMPLE_SIGNAL;
	event.sigev_notify = SIGEV_THREAD_ID;
	event._sigev_un._tid = (pid_t)thread->writer.ring->tid;
	thread->has_timer = !kerf_rt_syscall(SYS_timer_create, clock, &event, &thread->timer);
	return thread->has_timer;
}

static bool start_timer(struct kerf_rt_thread *thread, long first_ns)
{
	uint32_t tid = thread->writer.ring->tid;
	uint64_t phase = kerf_rt_sampler_choose_phase();
	uint64_t all = kerf_rt_read_clock(CLOCK_THREAD_TICKS(tid));
	uint64_t user = kerf_rt_read_clock(CLOCK_THREAD_USER_TICKS(tid));
	struct itimerspec every_tick = { .it_interval.tv_nsec = TIMER_INTERVAL_NS,
					 .it_value.tv_nsec = first_ns };

	thread->user_origin_ns = user - phase;
	thread->kernel_origin_ns = all - user - phase;
	return kerf_rt_sampler_create_timer(thread, CLOCK_THREAD_TICKS(tid)) &&
	       !kerf_rt_syscall(SYS_timer_settime, thread->timer, 0, &every_tick);
}

static bool is_wanted(void)
{
	return kerf_rt_session->settings.sample_period_ns && !has_stopped &&
	       kerf_rt_session_is_open();
}

static void start_sampling(struct kerf_rt_thread *thread, long first_ns)
{
	if (thread && thread->has_timer)
		return;
	if (!thread ||
	    !(kerf_rt_is_causal() ? kerf_rt_causal_start(thread) : start_timer(thread, first_ns)))
		kerf_rt_session->unsampled_threads++;
}

void kerf_rt_sampler_start_thread(void)
{
	if (is_wanted())
		start_sampling(kerf_rt_thread_claim(), 1);
}

void kerf_rt_sampler_start_other_thread(const struct kerf_wire_thread *other)
{
	if (is_wanted())
		start_sampling(kerf_rt_thread_claim_for(other), LONGER_THAN_A_TICK_NS);
}

void kerf_rt_sampler_stop_thread(void)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();

	kerf_rt_causal_end();
	/* The main thread gets here before its exit handlers. Its timer ends with the process. */
	if (thread && thread->writer.ring->tid != thread->writer.ring->pid)
		kerf_rt_thread_delete_timer(thread);
}

void kerf_rt_sampler_stop_process(void)
{
	has_stopped = true;
	for (struct kerf_rt_thread *thread = NULL; (thread = kerf_rt_thread_next(thread));)
		kerf_rt_thread_delete_timer(thread);
}
