/* Writes a call's system calls to its codelet, each with the memory that it read or wrote. */
#pragma once

#include "arch/debug.h"
#include "codelet/codelet.h"

typedef struct {
	KerfCodelet *codelet; /* gets the log, its remapped ranges and the count of served calls */
	int memory;           /* the program's */
	uint64_t brk;

	uint64_t span_count;
	bool is_full;
} KerfLog;

/* On entering @call: why no replay could serve it, or NULL. The caller owns the result. */
char *kerf_log_refuse(const KerfSystemCall *call);

/* On leaving it. Returns whether a replay will really make it. */
bool kerf_log_add(KerfLog *log, const KerfSystemCall *call);

/* Sorts @ranges, of struct kerf_wire_range, and joins those that touch. */
void kerf_ranges_merge(GArray *ranges);
