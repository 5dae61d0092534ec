#include "stats/growth/kernel.h"

#include <gsl/gsl_math.h>
#include <gsl/gsl_statistics_double.h>

/* The work grows with the square of this. */
#define MAX_KNOTS 1024
#define BANDWIDTHS_TRIED 24
#define GAUSSIAN_REACH 8 /* bandwidths, past which a weight is lost in rounding */
#define NORMAL_QUARTILES 1.349

typedef struct {
	KerfDatum at[MAX_KNOTS];
	double weights[MAX_KNOTS];
	size_t count;
} Knots;

static void gather(KerfData data, Knots *knots)
{
	knots->count = GSL_MIN(data.count, MAX_KNOTS);
	for (size_t i = 0; i < knots->count; i++) {
		size_t start = i * data.count / knots->count;
		size_t count = (i + 1) * data.count / knots->count - start;

		knots->at[i] = (KerfDatum){ gsl_stats_mean(&data.at[start].x, 2, count),
					    gsl_stats_mean(&data.at[start].y, 2, count) };
		knots->weights[i] = (double)count;
	}
}

static double weigh_distance(KerfKernel kernel, double distance)
{
	if (kernel == KERF_KERNEL_GAUSSIAN)
		return distance < GAUSSIAN_REACH ? exp(-distance * distance / 2) : 0;
	if (distance >= 1)
		return 0;
	return kernel == KERF_KERNEL_TRICUBE ? gsl_pow_3(1 - gsl_pow_3(distance))
					     : 1 - distance * distance;
}

/* At the knot @place, from all knots or only the others. NaN if none is near. */
static double estimate(const Knots *knots, KerfKernel kernel, double bandwidth, size_t place,
		       bool counts_own)
{
	double total = counts_own ? knots->weights[place] : 0, sum = total * knots->at[place].y;

	for (int step = -1; step <= 1; step += 2) {
		for (size_t i = place + step; i < knots->count; i += step) {
			double distance = fabs(knots->at[i].x - knots->at[place].x) / bandwidth;
			double weight = knots->weights[i] * weigh_distance(kernel, distance);

			if (weight == 0)
				break;
			total += weight;
			sum += weight * knots->at[i].y;
		}
	}
	return sum / total;
}

static double cross_validate(KerfData data, KerfKernel kernel)
{
	double widest = 2 * (data.at[data.count - 1].x - data.at[0].x);
	double best = widest, least = INFINITY;
	Knots knots;

	gather(data, &knots);
	for (int i = 0; i < BANDWIDTHS_TRIED; i++) {
		double bandwidth =
			widest * pow(4 * (double)knots.count, -i / (BANDWIDTHS_TRIED - 1.0));
		double squares = 0;

		for (size_t j = 0; j < knots.count; j++)
			squares += gsl_pow_2(knots.at[j].y -
					     estimate(&knots, kernel, bandwidth, j, false));
		if (squares < least) {
			least = squares;
			best = bandwidth;
		}
	}
	return best;
}

double kerf_kernel_choose_bandwidth(KerfData data, KerfKernel kernel, KerfBandwidthRule rule)
{
	/* The rules are for a Gaussian. These make the others smooth as much. */
	static const double stretches[] = { 1, 2.214, 2.610 };
	const double *x = &data.at->x;
	double spread = gsl_stats_sd(x, 2, data.count);
	double quartiles = gsl_stats_quantile_from_sorted_data(x, 2, data.count, 0.75) -
			   gsl_stats_quantile_from_sorted_data(x, 2, data.count, 0.25);

	if (rule == KERF_BANDWIDTH_CROSS_VALIDATION)
		return cross_validate(data, kernel);
	if (quartiles > 0)
		spread = fmin(spread, quartiles / NORMAL_QUARTILES);
	return stretches[kernel] * (rule == KERF_BANDWIDTH_SCOTT ? 1.059 : 0.9) * spread *
	       pow((double)data.count, -0.2);
}

void kerf_kernel_smooth(KerfData data, KerfKernel kernel, double bandwidth, double *fitted)
{
	double values[MAX_KNOTS] = { 0 };
	Knots knots;

	gather(data, &knots);
	for (size_t i = 0; i < knots.count; i++)
		values[i] = estimate(&knots, kernel, bandwidth, i, true);
	for (size_t i = 0, left = 0; i < data.count; i++) {
		double x = data.at[i].x;

		while (left + 1 < knots.count && knots.at[left + 1].x <= x)
			left++;
		fitted[i] = values[left];
		if (left + 1 < knots.count && x > knots.at[left].x)
			fitted[i] += (values[left + 1] - values[left]) * (x - knots.at[left].x) /
				     (knots.at[left + 1].x - knots.at[left].x);
	}
}
