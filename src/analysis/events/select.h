/* Which threads and times a report is about. */
#pragma once

#include "analysis/report.h"

/* @tid and @name may be NULL. */
bool kerf_select_thread(const KerfReportOptions *options, const uint64_t *tid, const char *name);

/* Fails if there is a time range, which events without a time cannot be in or out of. */
bool kerf_select_check_clock(const KerfReportOptions *options, const KerfLayout *layout,
			     GError **error);

static inline bool kerf_select_time(const KerfReportOptions *options, uint64_t elapsed_ns)
{
	return elapsed_ns >= options->since_ns &&
	       (!options->until_ns || elapsed_ns < options->until_ns);
}

static inline uint64_t kerf_elapsed_ns(int64_t start_ns, int64_t time_ns)
{
	return (uint64_t)MAX(time_ns, start_ns) - start_ns;
}
