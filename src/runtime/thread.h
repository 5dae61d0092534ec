/* A thread's claim to a ring. Everything here is safe in a signal handler. */
#pragma once

#include "arch/hooks.h"
#include "runtime/causal/state.h"
#include "runtime/hooks/counters.h"
#include "wire/attach.h"

#define KERF_RT_BOUND_CALLS 8

struct kerf_rt_thread {
	_Alignas(KERF_CACHE_LINE) struct kerf_wire_writer writer;
	uint64_t announced_drops;
	uint64_t mapped; /* of the ring; it holds for the next thread that claims it, too */

	bool has_tried_counters;
	struct kerf_rt_counters counters;
	uint32_t bound_calls[KERF_RT_BOUND_CALLS], bound_call_count;
	long switches;
	uint64_t cpu_time_read_at;

	bool has_timer;
	int timer;
	uint64_t user_origin_ns, kernel_origin_ns; /* CPU time up to which samples account */
	struct kerf_rt_causal causal;

	struct kerf_wire_heap_account *heap_account; /* NULL until the thread uses the heap */
	struct kerf_rt_cells *heap_cells;
};

/* What a thread without a ring has for its writer. */
extern struct kerf_wire_writer kerf_rt_no_writer;

/* Call it once. */
bool kerf_rt_threads_init(void);
/* Gives up all rings and counters. No thread may have its writer any more. */
void kerf_rt_threads_forget(void);

/* The calling thread's state, or NULL if it has no ring. */
static inline struct kerf_rt_thread *kerf_rt_thread_get(void)
{
	return kerf_rt_writer->ring ? (struct kerf_rt_thread *)kerf_rt_writer : NULL;
}

/* The same, but claims a ring first if need be. NULL if none is free. */
struct kerf_rt_thread *kerf_rt_thread_claim(void);
/* The same for another thread, which is stopped. */
struct kerf_rt_thread *kerf_rt_thread_claim_for(const struct kerf_wire_thread *other);

void kerf_rt_thread_delete_timer(struct kerf_rt_thread *thread);
void kerf_rt_threads_delete_timers(void);

/* From now on the calling thread's events are only counted. */
void kerf_rt_thread_renounce(void);

/* Goes through the process's live threads that have a ring, from NULL to NULL. */
struct kerf_rt_thread *kerf_rt_thread_next(struct kerf_rt_thread *thread);

void kerf_rt_thread_after_fork(void);
uint32_t kerf_rt_get_pid(void);
/* In a vfork child, that of the process whose memory it has. */
uint32_t kerf_rt_get_own_pid(void);

/* Leaves the thread's name and CPU time with its ring. It may still write events. */
void kerf_rt_thread_take_leave(void);
/* The same, with the CPU times of the threads that end with it. */
void kerf_rt_process_take_leave(void);
