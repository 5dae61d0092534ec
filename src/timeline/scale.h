/* From a recording's clock to nanoseconds since its start, by one multiplication. */
#pragma once

#include "base/time.h"
#include "recording/manifest.h"

#define KERF_SCALE_HEADROOM_BITS 8

typedef struct {
	uint64_t origin, factor;
} KerfScale;

static inline KerfScale kerf_scale_at_rate(uint64_t origin, uint64_t hz)
{
	return (KerfScale){ origin, ((unsigned __int128)KERF_NS_PER_SECOND
				     << (64 - KERF_SCALE_HEADROOM_BITS)) /
					    hz };
}

static inline KerfScale kerf_scale(const KerfManifest *manifest)
{
	return kerf_scale_at_rate(manifest->start_time, manifest->clock_hz);
}

/* The one by which the collector summed transactions, before the rate was known any better. */
static inline KerfScale kerf_digest_scale(const KerfManifest *manifest)
{
	return kerf_scale_at_rate(manifest->start_time, manifest->digest_clock_hz);
}

static inline uint64_t kerf_scale_elapsed(KerfScale scale, uint64_t elapsed)
{
	return (unsigned __int128)(elapsed << KERF_SCALE_HEADROOM_BITS) * scale.factor >> 64;
}

static inline uint64_t kerf_scale_to_ns(KerfScale scale, uint64_t time)
{
	return kerf_scale_elapsed(scale, time - MIN(scale.origin, time));
}
