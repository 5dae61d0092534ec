#include "runtime/causal/delays.h"

#include <linux/futex.h>
#include <time.h>

#include "runtime/system.h"
#include "runtime/thread.h"

/* The kernel's timer slack. What a pause overshoots by stays the thread's credit. */
#define OVERSHOOT_NS 50000
/* Signals wait for a pause to end. */
#define MAX_PAUSE_NS 50000000

struct kerf_rt_causal *kerf_rt_causal_get(void)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();

	return thread && thread->causal.worker ? &thread->causal : NULL;
}

uint64_t kerf_rt_get_delay(struct kerf_rt_causal *self)
{
	uint64_t least = kerf_rt_experiment()->least_delay_ns;

	if (self->delay_ns < least)
		self->delay_ns = least;
	return self->delay_ns;
}

/* A request of coz.h leaves no times, so Kerf must be told how much delay each one saw. */
static void shorten_requests(struct kerf_wire_causal *experiment, uint64_t ns)
{
	for (uint32_t left = experiment->coz_latencies; left; left &= left - 1) {
		struct kerf_wire_coz_point *point = &experiment->coz_points[__builtin_ctz(left)];
		uint64_t departures = point->departures[0];

		point->saved_ns += ns * (point->arrivals[0] - departures);
	}
}

void kerf_rt_credit(struct kerf_rt_causal *self, uint64_t ns)
{
	struct kerf_wire_causal *experiment = kerf_rt_experiment();
	uint64_t delay = kerf_rt_get_delay(self) + ns * experiment->speedup_pct / 100;
	uint64_t common = experiment->delay_ns;

	experiment->totals.target_ns += ns;
	self->delay_ns = delay;
	while (common < delay &&
	       !atomic_compare_exchange_weak(&experiment->delay_ns, &common, delay))
		;
	if (common < delay)
		shorten_requests(experiment, delay - common);
}

static int64_t get_debt(struct kerf_rt_causal *self)
{
	return (int64_t)(kerf_rt_experiment()->delay_ns - kerf_rt_get_delay(self));
}

bool kerf_rt_is_in_debt(struct kerf_rt_causal *self)
{
	return get_debt(self) > OVERSHOOT_NS && kerf_rt_experiment()->speedup_pct;
}

void kerf_rt_pay(struct kerf_rt_causal *self)
{
	struct kerf_wire_causal *experiment = kerf_rt_experiment();
	uint32_t slice = experiment->slice;
	uint64_t start = kerf_rt_now_ns(), now = start;

	while (kerf_rt_is_in_debt(self) && now - start < MAX_PAUSE_NS &&
	       slice == experiment->slice && kerf_rt_session_is_open()) {
		int64_t wanted = get_debt(self) - OVERSHOOT_NS;
		struct timespec pause = { 0, wanted < MAX_PAUSE_NS ? wanted : MAX_PAUSE_NS };
		long result =
			kerf_rt_syscall(SYS_futex, &experiment->slice, FUTEX_WAIT, slice, &pause);
		uint64_t before = now;

		now = kerf_rt_now_ns();
		self->delay_ns += now - before;
		experiment->totals.paused_ns += now - before;
		if (result == -EPERM)
			return;
	}
}

void kerf_rt_leave_wake(struct kerf_rt_causal *self, struct kerf_wire_wake *wake, uint64_t now_ns)
{
	atomic_store_explicit(&wake->delay_ns, kerf_rt_get_delay(self), memory_order_relaxed);
	atomic_store_explicit(&wake->time_ns, now_ns, memory_order_release);
}

bool kerf_rt_follow_wake(struct kerf_rt_causal *self, const struct kerf_wire_wake *wake,
			 uint64_t since_ns)
{
	if (wake->time_ns < since_ns)
		return false;
	self->delay_ns = wake->delay_ns;
	return true;
}

void kerf_rt_forgive(struct kerf_rt_causal *self)
{
	self->delay_ns = kerf_rt_experiment()->delay_ns;
}
