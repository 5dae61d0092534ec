/*
 * When a thread is sampled: once in each period of its CPU time, far more often than the kernel's
 * tick allows a CPU timer. It begins with a timer on the wall clock, which is cheap to set up and
 * can start at a random phase, and which waits.c keeps out of the way of system calls. If it lives
 * on and perf_event is allowed, that takes over: it needs no such care.
 */
#pragma once

#include "runtime/thread.h"

bool kerf_rt_ticks_start(struct kerf_rt_thread *thread);

/* Reads the thread's CPU time. Returns how long it has been off the CPU since the last reading. */
uint64_t kerf_rt_ticks_read_clock(struct kerf_rt_causal *self, uint64_t now_ns);

/* After a reading, these take the CPU time that a sample stands for. The second may give 0. */
uint64_t kerf_rt_ticks_take_signalled(struct kerf_rt_thread *thread);
uint64_t kerf_rt_ticks_take_overdue(struct kerf_rt_causal *self);

void kerf_rt_ticks_stop_timer(struct kerf_rt_thread *thread);
/* After a reading: sets the next sample's time, and the timer if the thread @was_away. */
void kerf_rt_ticks_resume(struct kerf_rt_thread *thread, bool was_away);
