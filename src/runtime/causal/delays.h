/* Virtual time: crediting the thread that runs the target, and pausing the others for as long. */
#pragma once

#include "runtime/causal/state.h"
#include "runtime/session.h"

static inline bool kerf_rt_is_causal(void)
{
	return kerf_rt_session->settings.is_causal;
}

static inline struct kerf_wire_causal *kerf_rt_experiment(void)
{
	return &kerf_rt_session->causal;
}

static inline uint64_t kerf_rt_now_ns(void)
{
	return kerf_wire_ticks_to_ns(kerf_rt_now(), kerf_rt_experiment()->tick_ns);
}

/* The calling thread's state, or NULL if it takes no part. */
struct kerf_rt_causal *kerf_rt_causal_get(void);

uint64_t kerf_rt_get_delay(struct kerf_rt_causal *self);

/* For @ns with the target on the stack. */
void kerf_rt_credit(struct kerf_rt_causal *self, uint64_t ns);

bool kerf_rt_is_in_debt(struct kerf_rt_causal *self);
/* Pauses until the thread has had its share of delay. Block all signals first. */
void kerf_rt_pay(struct kerf_rt_causal *self);

/* Call it just before the thread wakes others. */
void kerf_rt_leave_wake(struct kerf_rt_causal *self, struct kerf_wire_wake *wake, uint64_t now_ns);
/* Takes on the delay of the waker, if that left @wake at or after @since_ns. */
bool kerf_rt_follow_wake(struct kerf_rt_causal *self, const struct kerf_wire_wake *wake,
			 uint64_t since_ns);
/* For a thread that some other thread of the run has held up until now. */
void kerf_rt_forgive(struct kerf_rt_causal *self);
