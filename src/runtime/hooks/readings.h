/* What --counters and --rusage read at events. Safe in a signal handler. */
#pragma once

#include "runtime/session.h"
#include "runtime/thread.h"

static inline bool kerf_rt_takes_readings(void)
{
	return kerf_rt_session->settings.reads_usage || kerf_rt_session->settings.counter_count;
}

/* Fills @readings for the event @tag at @sp, and returns how many. */
unsigned kerf_rt_take_readings(struct kerf_rt_thread *thread, uint32_t tag, uint64_t sp,
			       uint64_t readings[KERF_READING_COUNT]);

/* Gives back the thread's counters, for good. */
void kerf_rt_stop_readings(struct kerf_rt_thread *thread);
