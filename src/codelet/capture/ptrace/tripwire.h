/*
 * Counts one thread's visits to an address, and stops it at a chosen one. perf_event lets the
 * others pass in the kernel. Where that is refused, a debug register stops the thread at each.
 */
#pragma once

#include "codelet/capture/ptrace/stop.h"

/* The first debug register is kept for the return of a call. */
#define KERF_RETURN_SLOT 0
#define KERF_TRIPWIRES (KERF_ARCH_WATCHPOINTS - 1)

/* Zeroed, it is not set. */
typedef struct {
	uint64_t address;
	uint64_t period, counted; /* 0 unless it is a perf_event */
	int fd;
} KerfTripwire;

/* Stops @tid at its @visits-th visit from now, or sooner. @index is its place among the thread's.
 */
bool kerf_tripwire_set(KerfTripwire *wire, pid_t tid, unsigned index, uint64_t address,
		       uint64_t visits);
void kerf_tripwire_clear(KerfTripwire *wire, pid_t tid, unsigned index);

/* The visits since the last call, up to @stop. */
uint64_t kerf_tripwire_take_visits(KerfTripwire *wire, unsigned index, const KerfStop *stop);
