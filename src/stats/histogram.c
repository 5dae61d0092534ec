#include "stats/histogram.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

uint64_t *kerf_histogram_new_octave(KerfHistogram *histogram, unsigned octave)
{
	uint64_t *buckets = calloc(KERF_HISTOGRAM_BUCKETS, sizeof(*buckets));

	if (!buckets)
		abort();
	return histogram->octaves[octave] = buckets;
}

void kerf_histogram_merge(KerfHistogram *into, const KerfHistogram *from)
{
	if (!from->count)
		return;
	for (unsigned octave = 0; octave < KERF_HISTOGRAM_OCTAVES; octave++) {
		if (!from->octaves[octave])
			continue;

		uint64_t *buckets =
			into->octaves[octave] ?: kerf_histogram_new_octave(into, octave);

		for (unsigned i = 0; i < KERF_HISTOGRAM_BUCKETS; i++)
			buckets[i] += from->octaves[octave][i];
	}
	if (!into->count || from->min < into->min)
		into->min = from->min;
	if (from->max > into->max)
		into->max = from->max;
	into->count += from->count;
	into->sum += from->sum;
}

/* A bucket is at most 1/64 as wide as its values are large, so its middle is within 0.79%. */
static uint64_t bucket_middle(unsigned octave, unsigned bucket)
{
	if (!octave)
		return bucket;

	uint64_t width = UINT64_C(1) << (octave - 1);

	return (KERF_HISTOGRAM_BUCKETS + bucket) * width + width / 2;
}

static uint64_t estimate_at_rank(const KerfHistogram *histogram, uint64_t rank)
{
	uint64_t seen = 0;

	for (unsigned octave = 0; octave < KERF_HISTOGRAM_OCTAVES; octave++) {
		const uint64_t *buckets = histogram->octaves[octave];

		for (unsigned i = 0; buckets && i < KERF_HISTOGRAM_BUCKETS; i++) {
			seen += buckets[i];
			if (seen >= rank)
				return bucket_middle(octave, i);
		}
	}
	return histogram->max;
}

uint64_t kerf_histogram_quantile(const KerfHistogram *histogram, double fraction)
{
	/* Without the nudge, 0.07 * 100 rounds to just over 7 and gives rank 8. */
	double rank = ceil(fraction * (double)histogram->count * (1 - 2 * DBL_EPSILON));

	if (!(rank > 1))
		return histogram->min;
	if (rank >= (double)histogram->count)
		return histogram->max;

	uint64_t value = estimate_at_rank(histogram, (uint64_t)rank);

	if (value < histogram->min)
		return histogram->min;
	return value > histogram->max ? histogram->max : value;
}

uint64_t kerf_histogram_count_below(const KerfHistogram *histogram, uint64_t limit)
{
	uint64_t count = 0;

	for (unsigned octave = 0; octave < KERF_HISTOGRAM_OCTAVES; octave++)
		for (unsigned i = 0; histogram->octaves[octave] && i < KERF_HISTOGRAM_BUCKETS; i++)
			count += bucket_middle(octave, i) < limit ? histogram->octaves[octave][i]
								  : 0;
	return count;
}

void kerf_histogram_clear(KerfHistogram *histogram)
{
	for (unsigned octave = 0; octave < KERF_HISTOGRAM_OCTAVES; octave++)
		free(histogram->octaves[octave]);
	*histogram = (KerfHistogram){ 0 };
}
