/*
 * SIGKILL can stop a write halfway, and Babeltrace reads nothing of a trace with a cut packet. The
 * guard is a process that sleeps until Kerf ends, and then trims any such packet away.
 */
#pragma once

#include <sys/types.h>

typedef struct {
	pid_t pid; /* not positive if it could not start */
	int lifeline;
} KerfGuard;

/* Call it while this process has one thread. */
KerfGuard kerf_guard_start(const char *dir);
/* A guard that removes the recording instead: for one that is worthless until it is whole. */
KerfGuard kerf_guard_start_removal(const char *dir);
void kerf_guard_dismiss(KerfGuard *guard);
