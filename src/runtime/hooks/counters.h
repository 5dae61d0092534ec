/* One thread's performance counters. */
#pragma once

#include <stdbool.h>

#include "wire/session.h"

struct kerf_rt_counters {
	unsigned count; /* of those that are open */
	bool are_mapped;
	union {
		int fd;
		struct perf_event_mmap_page
			*page; /* if mapped, for reading without a system call */
	} all[KERF_MAX_COUNTERS];
};

bool kerf_rt_counters_open(struct kerf_rt_counters *counters,
			   const struct kerf_wire_settings *settings);
void kerf_rt_counters_close(struct kerf_rt_counters *counters);

/* Gives the time for which they have not counted, then each total. Fails if they do not now. */
bool kerf_rt_counters_read(struct kerf_rt_counters *counters,
			   uint64_t totals[1 + KERF_MAX_COUNTERS]);
