#include "stats/steps.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "stats/ranks.h"

#define WINDOW 5
#define SPIKE_NOISES 3
#define LEAST_NOISE 5e-4
#define KEPT_SHARE 0.9
/* The mean of that share of the gaps between normal values, in standard deviations. */
#define USUAL_GAP 0.93
#define PENALTY 6.0
/* A level in the middle must last longer than one at an end, or a few spikes would make one. */
#define LEAST_INNER 5
#define LEAST_OUTER 3
/* Real series wander by a few times their noise, and those moves are no steps unless large. */
#define STEP_NOISES 4
#define LARGE_STEP 0.05
#define DRIFT_ERRORS 4

typedef struct {
	double *values; /* less spikes, and less the first */
	double *sums;   /* of those before each */
	size_t count;
	double noise;
} Series;

static void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count + 1, size);

	if (!memory)
		abort();
	return memory;
}

static double get_median(const double *values, size_t count)
{
	double *sorted = kerf_sort_copy(values, count),
	       median = gsl_stats_median_from_sorted_data(sorted, 1, count);

	free(sorted);
	return median;
}

/* From the gaps between neighbours, less the largest, which may be steps or spikes. */
static double measure_noise(const double *values, size_t count)
{
	double *gaps = allocate(count, sizeof(*gaps)), *sorted, noise;

	for (size_t i = 1; i < count; i++)
		gaps[i - 1] = fabs(values[i] - values[i - 1]);
	sorted = kerf_sort_copy(gaps, count - 1);
	noise = gsl_stats_mean(sorted, 1, (size_t)(KEPT_SHARE * (double)(count - 1))) / USUAL_GAP;
	free(gaps);
	free(sorted);
	/* Few gaps say little about it. */
	return fmax(noise * (1 + 6 / (double)count), LEAST_NOISE);
}

static Series clean(const double *values, size_t count)
{
	Series series = { allocate(count, sizeof(double)), allocate(count, sizeof(double)), count,
			  measure_noise(values, count) };

	for (size_t i = 0; i < count; i++) {
		size_t start = i < WINDOW / 2 ? 0 : i - WINDOW / 2;
		double around = get_median(
			values + (start + WINDOW > count ? count - WINDOW : start), WINDOW);

		series.values[i] =
			(fabs(values[i] - around) > SPIKE_NOISES * series.noise ? around
										: values[i]) -
			values[0];
		series.sums[i + 1] = series.sums[i] + series.values[i];
	}
	return series;
}

/* The split with the least squares, where each level costs a penalty. Returns where each one
 * starts, by its end. */
static size_t *split(const Series *series)
{
	size_t count = series->count, *starts = allocate(count, sizeof(*starts));
	double *costs = allocate(count, sizeof(*costs)),
	       penalty = PENALTY * log((double)count) * series->noise * series->noise;

	for (size_t end = 1; end <= count; end++) {
		size_t least = end == count ? LEAST_OUTER : LEAST_INNER;
		double best = end >= LEAST_OUTER
				      ? -series->sums[end] * series->sums[end] / (double)end
				      : INFINITY;

		for (size_t start = LEAST_OUTER; start + least <= end; start++) {
			double sum = series->sums[end] - series->sums[start];
			double cost = costs[start] - sum * sum / (double)(end - start);

			if (cost < best) {
				best = cost;
				starts[end] = start;
			}
		}
		costs[end] = best + penalty;
	}
	free(costs);
	return starts;
}

/* Adds to the sums of a slope's least squares. Returns the sum of squares about the mean. */
static double add_moments(const Series *series, size_t start, size_t end, double *products,
			  double *spread)
{
	double mean = (series->sums[end] - series->sums[start]) / (double)(end - start),
	       squares = 0;

	for (size_t i = start; i < end; i++) {
		double x = (double)i - (double)(start + end - 1) / 2, y = series->values[i] - mean;

		*products += x * y;
		*spread += x * x;
		squares += y * y;
	}
	return squares;
}

static bool is_slope(const Series *series, size_t start, size_t middle, size_t end)
{
	double products = 0, spread = 0, line = add_moments(series, start, end, &products, &spread);

	line -= products * products / spread;
	return line <= add_moments(series, start, middle, &products, &spread) +
			       add_moments(series, middle, end, &products, &spread);
}

static size_t get_bound(const KerfSteps *steps, const Series *series, size_t level)
{
	return !level ? 0 : level > steps->count ? series->count : steps->starts[level - 1];
}

/* Fills in the sizes, and drops the smallest step that does not count. */
static bool drop_one(KerfSteps *steps, const Series *series)
{
	size_t weakest = steps->count;

	for (size_t i = 0; i < steps->count; i++) {
		size_t start = get_bound(steps, series, i), middle = steps->starts[i],
		       end = get_bound(steps, series, i + 2);
		double size = get_median(series->values + middle, end - middle) -
			      get_median(series->values + start, middle - start);

		steps->sizes[i] = size;
		if ((fabs(size) < fmin(STEP_NOISES * series->noise, LARGE_STEP) ||
		     is_slope(series, start, middle, end)) &&
		    (weakest == steps->count || fabs(size) < fabs(steps->sizes[weakest])))
			weakest = i;
	}
	if (weakest == steps->count)
		return false;
	for (steps->count--; weakest < steps->count; weakest++)
		steps->starts[weakest] = steps->starts[weakest + 1];
	return true;
}

static double measure_drift(const KerfSteps *steps, const Series *series)
{
	double products = 0, spread = 0, squares = 0, error;

	for (size_t level = 0; level <= steps->count; level++)
		squares += add_moments(series, get_bound(steps, series, level),
				       get_bound(steps, series, level + 1), &products, &spread);
	error = sqrt(fmax(squares - products * products / spread, 0) /
		     (double)(series->count - steps->count - 2) / spread);
	return fabs(products / spread) > DRIFT_ERRORS * error * (1 + 6 / (double)series->count)
		       ? products / spread * (double)(series->count - 1)
		       : 0;
}

KerfSteps kerf_steps_find(const double *values, size_t count)
{
	KerfSteps steps = { 0, allocate(count, sizeof(size_t)), allocate(count, sizeof(double)),
			    0 };
	size_t *starts, filled;
	Series series;

	if (count < 2 * (size_t)LEAST_OUTER)
		return steps;
	series = clean(values, count);
	starts = split(&series);
	for (size_t end = count; starts[end]; end = starts[end])
		steps.count++;
	filled = steps.count;
	for (size_t end = count; starts[end]; end = starts[end])
		steps.starts[--filled] = starts[end];
	while (drop_one(&steps, &series))
		;
	steps.drift = measure_drift(&steps, &series);
	free(starts);
	free(series.values);
	free(series.sums);
	return steps;
}

void kerf_steps_clear(KerfSteps *steps)
{
	free(steps->starts);
	free(steps->sizes);
}
