/* A thread's life in an experiment, and what its samples mean for that. */
#pragma once

#include "runtime/thread.h"

bool kerf_rt_causal_start(struct kerf_rt_thread *thread);
/* The thread, or its whole process, is about to end. */
void kerf_rt_causal_end(void);

/* From the signal handler. */
void kerf_rt_causal_take_signal(struct kerf_rt_thread *thread, const void *context);

enum kerf_rt_activity {
	KERF_RT_RUNNING,
	KERF_RT_IN_KERNEL,
	KERF_RT_YIELDING,
	KERF_RT_WAITING, /* for something outside the run */
};

/* Accounts for @ns at the stack of @registers. Block all signals first. */
void kerf_rt_causal_sample(struct kerf_rt_thread *thread, struct kerf_arch_registers *registers,
			   enum kerf_rt_activity activity, uint64_t ns);

/* Pays any debt. Returns whether it paused. */
bool kerf_rt_causal_settle(struct kerf_rt_thread *thread);
