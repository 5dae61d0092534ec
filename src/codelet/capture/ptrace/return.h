/*
 * Sees a call return, by a watchpoint on its return address. The program's code and stack stay as
 * they are, and inner calls of the same function cost nothing.
 */
#pragma once

#include "codelet/capture/ptrace/stop.h"

/* Zeroed, it watches nothing. */
typedef struct {
	uint64_t entry, slot, address;
	bool has_unblocked_trap;
} KerfReturn;

typedef enum {
	KERF_RETURN_NOT_YET,
	KERF_RETURN_DONE,
	KERF_RETURN_SKIPPED, /* by an exception or longjmp */
} KerfReturnState;

/* The thread stands at the function's entry. */
bool kerf_return_watch(KerfReturn *watch, pid_t tid);
void kerf_return_unwatch(KerfReturn *watch, pid_t tid);
KerfReturnState kerf_return_check(const KerfReturn *watch, const KerfStop *stop);

/* The CPU time that going on from one breakpoint to the next costs it. No tripwire may be set. */
uint64_t kerf_return_time_stop(pid_t tid);
