/*
 * Sampling where perf_event is refused: each thread has a timer on its own CPU time, and walks its
 * own stack in a signal handler. Such a timer fires only on the way back to user code, so it never
 * makes a system call fail with EINTR. The price is that it fires at most once a kernel tick.
 */
#pragma once

#include "runtime/thread.h"

/*
 * glibc keeps this signal for pthread_cancel, and does not let programs block, catch or reset it.
 * So it reaches threads that block "all" signals, and SIGPROF stays the program's own.
 */
#define KERF_RT_SAMPLE_SIGNAL 32

void kerf_rt_sampler_init(void);
/* Undoes that, and deletes all timers. No other thread may run. */
void kerf_rt_sampler_finish(void);
void kerf_rt_sampler_start_thread(void);
void kerf_rt_sampler_start_other_thread(const struct kerf_wire_thread *other);
void kerf_rt_sampler_stop_thread(void);
void kerf_rt_sampler_stop_process(void);

/* A random part of a period, which gives a thread that is shorter than one its fair chance. */
uint64_t kerf_rt_sampler_choose_phase(void);
/* It signals @thread, once it is set. */
bool kerf_rt_sampler_create_timer(struct kerf_rt_thread *thread, int clock);

/* At the entry of glibc's own sigaction: keeps it from replacing the sampler's handler. */
void kerf_rt_sampler_guard_handler(struct kerf_arch_entry *entry);
