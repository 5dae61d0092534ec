/* Follows one call from its entry to its return, with its process's other threads stopped. */
#pragma once

#include "binary/binary.h"
#include "codelet/capture/frozen.h"
#include "codelet/codelet.h"

typedef struct {
	pid_t tid;              /* it stands at the entry */
	const GArray *siblings; /* pid_t */
	KerfBinary *vdso;       /* or NULL */
	uint64_t timeout_ns;    /* for which the siblings may be kept waiting */
	bool is_timed;
	uint64_t stop_ns; /* what a breakpoint costs */
	/* Sees each breakpoint on the way. */
	void (*note)(const KerfStop *stop, void *data);
	/* By debug register: where it may start an OpenMP region, or 0. From there on all threads
	 * run. */
	uint64_t doors[KERF_ARCH_WATCHPOINTS];
	bool is_at_door;
	/* Then sees to the other threads: to a stop, or with none to those that have ended. */
	void (*serve)(KerfStop stop, void *data);
	void *data;
} KerfTakeOptions;

typedef struct {
	KerfCodelet *codelet; /* it has a reason, or else its registers and log */
	KerfFrozen *before, *after;

	uint64_t cpu_ns;    /* of the call, less Kerf's stops and the calls that a replay serves */
	uint64_t served_ns; /* what those cost in the kernel */
	uint64_t faults;
	bool has_own_pages; /* otherwise its first write to each page was a fault */
	uint64_t resident_bytes;
} KerfTake;

/*
 * Fills in @take, whose codelet the caller has made. Returns the thread's last stop, from which it
 * has yet to go on. The siblings have stops to report.
 */
KerfStop kerf_take_call(const KerfTakeOptions *options, KerfTake *take);

void kerf_take_clear(KerfTake *take);
