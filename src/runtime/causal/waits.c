/*
 * The program's system calls, which Kerf patches wherever a module makes one. Every wait and every
 * wake comes through here, whichever library it is from, and a lock that is free costs nothing.
 */
#include "runtime/causal/calls.h"
#include "runtime/causal/delays.h"
#include "runtime/causal/samples.h"
#include "runtime/causal/ticks.h"
#include "runtime/system.h"

/* A quicker call is not worth reading the CPU clock for. */
#define LONG_CALL_NS 20000
/* Less time off the CPU than this may be the clocks' disagreement. */
#define LEAST_WAIT_NS 4000

static struct kerf_wire_wake *find_wake(uint64_t address)
{
	uint64_t hash = address * UINT64_C(0x9e3779b97f4a7c15) >> 40;

	return &kerf_rt_experiment()->by_address[hash % KERF_WAKE_SLOTS];
}

static void tell_sleepers(struct kerf_rt_causal *self, const struct kerf_arch_system_call *made,
			  struct kerf_rt_call call, uint64_t now_ns)
{
	struct kerf_wire_causal *experiment = kerf_rt_experiment();

	if (call.wakes_channel)
		kerf_rt_leave_wake(self, &experiment->any_channel, now_ns);
	if (call.kind == KERF_RT_CALL_STARTS)
		kerf_rt_leave_wake(self, &experiment->birth, now_ns);
	if (call.kind == KERF_RT_CALL_FUTEX_WAKE) {
		kerf_rt_leave_wake(self, find_wake(made->arguments[0]), now_ns);
		kerf_rt_leave_wake(self, &experiment->any_futex, now_ns);
	}
}

/* The program must not learn of the sampler's signal, whose handler has stopped the timer. */
static long make(struct kerf_rt_causal *self, const struct kerf_arch_system_call *made,
		 struct kerf_rt_call call)
{
	struct kerf_arch_system_call rest;
	long result, more;

	self->was_interrupted = false;
	result = kerf_arch_make_call(made);
	if (!self->was_interrupted)
		return result;
	if (result == -EINTR && made->number != SYS_close)
		return kerf_arch_make_call(made);
	if (!call.may_fall_short || result <= 0 || (uint64_t)result >= made->arguments[2])
		return result;
	rest = *made;
	rest.arguments[1] += result;
	rest.arguments[2] -= result;
	more = kerf_arch_make_call(&rest);
	return more > 0 ? result + more : result;
}

/*
 * If a thread of the run ended the wait, takes on its delay and returns true. @has_waited is false
 * for a call too quick to tell.
 */
static bool follow_waker(struct kerf_rt_causal *self, const struct kerf_arch_system_call *made,
			 struct kerf_rt_call call, long result, uint64_t start_ns, bool has_waited)
{
	struct kerf_wire_causal *experiment = kerf_rt_experiment();
	bool is_futex = call.kind == KERF_RT_CALL_FUTEX_WAIT;
	const struct kerf_wire_wake *wake =
		is_futex ? find_wake(made->arguments[0]) : &experiment->any_channel;

	/* The thread that it woke has taken its CPU. */
	if (call.kind == KERF_RT_CALL_FUTEX_WAKE && result > 0 && has_waited)
		kerf_rt_forgive(self);
	if (call.kind == KERF_RT_CALL_FOR_EITHER)
		return (result > 0 || result == -EINTR) &&
		       kerf_rt_follow_wake(self, wake, start_ns);
	if (result < 0 || (!is_futex && call.kind != KERF_RT_CALL_FOR_RUN))
		return false;
	if (kerf_rt_follow_wake(self, wake, start_ns) ||
	    kerf_rt_follow_wake(self, &experiment->death, start_ns))
		return true;
	if (is_futex || has_waited)
		kerf_rt_forgive(self);
	return true;
}

static void sample(struct kerf_rt_thread *thread, const struct kerf_arch_system_call *made,
		   enum kerf_rt_activity activity, uint64_t ns)
{
	struct kerf_arch_registers registers;
	uint64_t mask;

	if (!ns)
		return;
	kerf_arch_registers_from_call(&registers, made);
	mask = kerf_rt_block_signals();
	kerf_rt_causal_sample(thread, &registers, activity, ns);
	kerf_rt_set_signal_mask(mask);
}

static void account(struct kerf_rt_thread *thread, const struct kerf_arch_system_call *made,
		    struct kerf_rt_call call, long result, uint64_t start_ns)
{
	struct kerf_rt_causal *self = &thread->causal;
	uint64_t now_ns = kerf_rt_now_ns(), took_ns = now_ns - start_ns, away_ns;
	bool has_waited;

	if (took_ns < LONG_CALL_NS && now_ns < self->due_at_ns &&
	    (self->perf_page || !self->is_timer_stopped)) {
		follow_waker(self, made, call, result, start_ns, false);
		return;
	}
	away_ns = kerf_rt_ticks_read_clock(self, now_ns);
	away_ns = away_ns < took_ns ? away_ns : took_ns;
	has_waited = away_ns >= LEAST_WAIT_NS;
	if ((has_waited || took_ns < LONG_CALL_NS) &&
	    !follow_waker(self, made, call, result, start_ns, has_waited) && has_waited &&
	    call.kind >= KERF_RT_CALL_FUTEX_WAIT)
		sample(thread, made, KERF_RT_WAITING, away_ns);
	sample(thread, made,
	       call.kind == KERF_RT_CALL_YIELDS ? KERF_RT_YIELDING : KERF_RT_IN_KERNEL,
	       kerf_rt_ticks_take_overdue(self));
	if (!kerf_rt_causal_settle(thread))
		kerf_rt_ticks_resume(thread, has_waited);
}

/* Such a child borrows its parent's memory, thread and all, until it runs another program. */
static bool is_vfork_child(struct kerf_rt_thread *thread)
{
	if (thread->causal.may_be_vfork_child) {
		long tid = kerf_rt_syscall(SYS_gettid);

		thread->causal.may_be_vfork_child = tid > 0 && tid != thread->writer.ring->tid;
	}
	return thread->causal.may_be_vfork_child;
}

bool kerf_rt_on_system_call(struct kerf_arch_system_call *made)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();
	struct kerf_rt_causal *self = kerf_rt_causal_get();
	struct kerf_rt_call call;
	uint64_t start_ns;
	long result;

	if (!self || !thread->has_timer || is_vfork_child(thread))
		return false;
	call = kerf_rt_classify_call(made);
	if (call.kind == KERF_RT_CALL_UNTOUCHED)
		return false;
	self->call_pc = call.kind == KERF_RT_CALL_STARTS ? 0 : made->end - KERF_ARCH_SYSCALL_SIZE;
	if (call.kind != KERF_RT_CALL_PLAIN && call.kind != KERF_RT_CALL_YIELDS)
		kerf_rt_causal_settle(thread);
	if (call.minds_signals)
		kerf_rt_ticks_stop_timer(thread);
	start_ns = kerf_rt_now_ns();
	tell_sleepers(self, made, call, start_ns);
	if (call.kind == KERF_RT_CALL_STARTS) {
		self->may_be_vfork_child = true;
		return false;
	}
	atomic_store_explicit(&self->worker->is_runnable, call.kind < KERF_RT_CALL_FUTEX_WAIT,
			      memory_order_relaxed);
	result = make(self, made, call);
	self->call_pc = 0;
	/* A signal handler may have forked meanwhile. */
	if (kerf_rt_causal_get() == self && thread->has_timer) {
		atomic_store_explicit(&self->worker->is_runnable, true, memory_order_relaxed);
		kerf_rt_note_closed(made);
		account(thread, made, call, result, start_ns);
	}
	made->number = result;
	return true;
}
