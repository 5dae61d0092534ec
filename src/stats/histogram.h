/*
 * A log-linear histogram of 64-bit values. Count, sum, minimum and maximum are exact; quantiles
 * are within 1%, and exact below 128. A zeroed struct is an empty histogram. It takes about 500
 * bytes, and 512 more for each power of two that holds a value: 30 KiB at most.
 */
#pragma once

#include <stdint.h>

#define KERF_HISTOGRAM_BUCKET_BITS 6
#define KERF_HISTOGRAM_BUCKETS (1u << KERF_HISTOGRAM_BUCKET_BITS) /* in an octave */
#define KERF_HISTOGRAM_OCTAVES (64 - KERF_HISTOGRAM_BUCKET_BITS + 1)

typedef struct {
	uint64_t count;
	uint64_t sum; /* modulo 2^64 */
	uint64_t min; /* 0 when empty */
	uint64_t max;
	uint64_t *octaves[KERF_HISTOGRAM_OCTAVES];
} KerfHistogram;

/* The slow path of kerf_histogram_add(). Aborts when memory runs out, as GLib does. */
uint64_t *kerf_histogram_new_octave(KerfHistogram *histogram, unsigned octave);

static inline void kerf_histogram_add(KerfHistogram *histogram, uint64_t value)
{
	/* Octaves 0 and 1 both have buckets one wide; each later one doubles the width. */
	unsigned shift =
		63 - KERF_HISTOGRAM_BUCKET_BITS - __builtin_clzll(value | KERF_HISTOGRAM_BUCKETS);
	unsigned octave = shift + (value >= KERF_HISTOGRAM_BUCKETS);
	uint64_t *buckets = histogram->octaves[octave];

	if (__builtin_expect(!buckets, 0)) {
		buckets = kerf_histogram_new_octave(histogram, octave);
		if (!histogram->count)
			histogram->min = histogram->max = value;
	}
	buckets[(value >> shift) % KERF_HISTOGRAM_BUCKETS]++;
	histogram->count++;
	histogram->sum += value;
	/* New extremes are rare, and a branch is cheaper than two stores. */
	if (__builtin_expect(value - histogram->min > histogram->max - histogram->min, 0)) {
		histogram->min = value < histogram->min ? value : histogram->min;
		histogram->max = value > histogram->max ? value : histogram->max;
	}
}

void kerf_histogram_merge(KerfHistogram *into, const KerfHistogram *from);

/* The value of rank ceil(@fraction * count), so 0.99 gives p99. 0 when empty. */
uint64_t kerf_histogram_quantile(const KerfHistogram *histogram, double fraction);

/* How many values lie below @limit. Exact if that has at most 7 significant bits. */
uint64_t kerf_histogram_count_below(const KerfHistogram *histogram, uint64_t limit);

/* Frees the buckets and leaves the histogram empty. */
void kerf_histogram_clear(KerfHistogram *histogram);
