/* Reading the system's clocks. */
#pragma once

#include <stdint.h>
#include <time.h>

#define KERF_NS_PER_MS UINT64_C(1000000)
#define KERF_NS_PER_SECOND UINT64_C(1000000000)

static inline uint64_t kerf_timespec_to_ns(struct timespec time)
{
	return time.tv_sec * KERF_NS_PER_SECOND + time.tv_nsec;
}

static inline uint64_t kerf_clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return kerf_timespec_to_ns(now);
}

static inline uint64_t kerf_monotonic_ns(void)
{
	return kerf_clock_ns(CLOCK_MONOTONIC);
}
