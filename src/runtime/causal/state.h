/* A thread's part in causal experiments. */
#pragma once

#include "wire/causal.h"

#define KERF_RT_OPEN_CALLS 16

/* A call or a scope at whose end the thread departs from @points. */
struct kerf_rt_open_call {
	uint64_t sp;
	uint32_t points, on_one_thread;
	uint32_t scope_token; /* 0 for a call */
};

struct kerf_rt_causal {
	struct kerf_wire_worker *worker; /* NULL if it takes no part */
	uint64_t delay_ns;
	uint64_t idled_at_ns; /* 0 unless its last sample found it spinning */
	bool may_be_vfork_child;
	uint64_t call_pc; /* of the system call that the runtime has yet to make for it */

	uint64_t cpu_ns, read_at_ns; /* its CPU time when that was last read */
	uint64_t sampled_ns;         /* the CPU time up to which samples account */
	uint64_t due_at_ns;          /* its next sample, if it keeps running */
	int64_t unwritten_ns[2];     /* run, and waited: less than a written sample weighs */
	uint32_t ticks, missed_ticks;
	bool is_timer_stopped, was_interrupted;
	void *perf_page;

	bool is_visiting;
	uint32_t has_arrived; /* a bit for each point */
	uint32_t in_flight[KERF_MAX_POINTS];
	unsigned open_count;
	struct kerf_rt_open_call open[KERF_RT_OPEN_CALLS];
};
