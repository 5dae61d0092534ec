/* The clock of a recording's events, and its rate, which is measured against CLOCK_MONOTONIC. */
#pragma once

#include "recording/manifest.h"

typedef struct {
	bool is_tsc;
	KerfClockPair first, latest;
	uint64_t hz;

	/* Events are recorded from @opens until just before @closes. */
	uint64_t opens, closes;
} KerfClock;

void kerf_clock_init(KerfClock *clock);
uint64_t kerf_clock_now(const KerfClock *clock);

/* Takes a new pair of readings, which refines the rate. */
void kerf_clock_refresh(KerfClock *clock);
/* The same, and enters both in @manifest. */
void kerf_clock_calibrate(KerfClock *clock, KerfManifest *manifest);

uint64_t kerf_clock_from_monotonic(const KerfClock *clock, uint64_t ns);

/* By how many ticks the clock advances at once. */
uint64_t kerf_clock_measure_step(const KerfClock *clock);
uint64_t kerf_clock_to_picoseconds(const KerfClock *clock, uint64_t ticks);

static inline bool kerf_clock_is_open(const KerfClock *clock, uint64_t time)
{
	return time >= clock->opens && time < clock->closes;
}
