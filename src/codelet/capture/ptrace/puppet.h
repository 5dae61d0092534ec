/* A stopped thread that makes system calls for Kerf, and then goes on as if it had not. */
#pragma once

#include "codelet/capture/ptrace/stop.h"

typedef struct {
	pid_t tid;
	uint64_t instruction; /* the address of a system call's */
	pid_t child;          /* the last that it started, which is traced too */
	bool is_timed;
	uint64_t stop_ns; /* if it is timed: the least CPU time that a stop in a system call has
			     cost */

	KerfThreadState state;
	uint64_t signal_mask;
	bool was_told_to_stop;
} KerfPuppet;

/* Set @tid and @instruction first. Its signals wait until the release. */
bool kerf_puppet_take(KerfPuppet *puppet);
void kerf_puppet_release(KerfPuppet *puppet);

void kerf_puppet_run_to_breakpoint(KerfPuppet *puppet);

/* Returns the result, or -ESRCH if the thread is gone. */
int64_t kerf_puppet_make(KerfPuppet *puppet, const KerfSystemCall *call);
#define kerf_puppet_call(puppet, number, ...)                                                      \
	kerf_puppet_make(puppet, &(KerfSystemCall){ number, { __VA_ARGS__ }, 0 })
