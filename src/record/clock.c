#include "record/clock.h"

#include "arch/cpu.h"
#include "base/time.h"
#include "target/features.h"

#define READING_TRIES 5
#define MIN_CALIBRATION_NS 20000
#define MAX_PAIRS 256
#define STEP_READINGS 1024

uint64_t kerf_clock_now(const KerfClock *clock)
{
	return clock->is_tsc ? kerf_arch_cycles() : kerf_monotonic_ns();
}

/* The narrowest of several tries is one that nothing interrupted. */
static KerfClockPair read_pair(const KerfClock *clock)
{
	uint64_t narrowest = UINT64_MAX;
	KerfClockPair best = { 0 };

	for (int i = 0; i < READING_TRIES; i++) {
		uint64_t before = kerf_clock_now(clock);
		uint64_t ns = kerf_monotonic_ns();
		uint64_t width = kerf_clock_now(clock) - before;

		if (width < narrowest) {
			narrowest = width;
			best = (KerfClockPair){ clock->is_tsc ? before + width / 2 : ns, ns };
		}
	}
	return best;
}

void kerf_clock_init(KerfClock *clock)
{
	*clock = (KerfClock){ .is_tsc = kerf_features_tsc_is_clock(),
			      .opens = UINT64_MAX,
			      .closes = UINT64_MAX };
	clock->first = read_pair(clock);
}

void kerf_clock_refresh(KerfClock *clock)
{
	uint64_t elapsed_ns;

	do {
		clock->latest = read_pair(clock);
		elapsed_ns = clock->latest.monotonic_ns - clock->first.monotonic_ns;
	} while (elapsed_ns < MIN_CALIBRATION_NS);
	clock->hz = (unsigned __int128)(clock->latest.time - clock->first.time) *
		    KERF_NS_PER_SECOND / elapsed_ns;
}

void kerf_clock_calibrate(KerfClock *clock, KerfManifest *manifest)
{
	GArray *pairs = manifest->clock_pairs;

	kerf_clock_refresh(clock);
	manifest->clock_hz = clock->hz;
	if (pairs->len == MAX_PAIRS)
		for (guint i = 1; i < pairs->len; i++)
			g_array_remove_index(pairs, i);
	g_array_append_val(pairs, clock->latest);
}

uint64_t kerf_clock_from_monotonic(const KerfClock *clock, uint64_t ns)
{
	int64_t since = (int64_t)(ns - clock->latest.monotonic_ns);

	return clock->latest.time +
	       (int64_t)((__int128)since * (int64_t)clock->hz / (int64_t)KERF_NS_PER_SECOND);
}

static int compare_readings(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Times pauses of every length: the widest hole among the results is one step. */
static uint64_t find_widest_hole(const KerfClock *clock)
{
	uint64_t pauses[STEP_READINGS], step = 1;

	for (unsigned i = 0; i < STEP_READINGS; i++) {
		uint64_t start = kerf_clock_now(clock);

		for (volatile unsigned turn = 0; turn < i / 2; turn++)
			;
		pauses[i] = kerf_clock_now(clock) - start;
	}
	qsort(pauses, STEP_READINGS, sizeof(*pauses), compare_readings);
	for (unsigned i = STEP_READINGS / 4; i < STEP_READINGS / 2; i++)
		step = MAX(step, pauses[i + 1] - pauses[i]);
	return step;
}

uint64_t kerf_clock_measure_step(const KerfClock *clock)
{
	uint64_t step = UINT64_MAX;

	for (int i = 0; i < READING_TRIES; i++) {
		uint64_t hole = find_widest_hole(clock);

		step = MIN(step, hole);
	}
	return step;
}

uint64_t kerf_clock_to_picoseconds(const KerfClock *clock, uint64_t ticks)
{
	return (unsigned __int128)ticks * 1000 * KERF_NS_PER_SECOND / clock->hz;
}
