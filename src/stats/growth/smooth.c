#include "stats/growth/smooth.h"

#include <gsl/gsl_math.h>
#include <gsl/gsl_movstat.h>
#include <gsl/gsl_statistics_double.h>

size_t kerf_smooth_find_bucket(KerfData data, size_t buckets, double x)
{
	double start = data.at[0].x, span = data.at[data.count - 1].x - start;
	double place = (x - start) * (double)buckets / span;

	return place > 0 ? (size_t)fmin(place, (double)(buckets - 1)) : 0;
}

void kerf_smooth_by_buckets(KerfData data, size_t buckets, KerfAverage average, double *fitted)
{
	for (size_t start = 0, end = 0; start < data.count;) {
		size_t bucket = kerf_smooth_find_bucket(data, buckets, data.at[start].x);
		double value;

		for (; end < data.count &&
		       kerf_smooth_find_bucket(data, buckets, data.at[end].x) == bucket;
		     end++)
			fitted[end] = data.at[end].y;
		value = average == KERF_AVERAGE_MEDIAN
				? gsl_stats_median(fitted + start, 1, end - start)
				: gsl_stats_mean(fitted + start, 1, end - start);
		while (start < end)
			fitted[start++] = value;
	}
}

static void decay(KerfData data, size_t window, double *fitted)
{
	fitted[0] = data.at[0].y;
	for (size_t i = 1; i < data.count; i++)
		fitted[i] =
			fitted[i - 1] + (data.at[i].y - fitted[i - 1]) * 2 / (double)(window + 1);
}

void kerf_smooth_by_window(KerfData data, size_t window, KerfAverage average, double *fitted)
{
	gsl_vector_const_view y =
		gsl_vector_const_view_array_with_stride(&data.at->y, 2, data.count);
	gsl_vector_view result = gsl_vector_view_array(fitted, data.count);
	gsl_movstat_workspace *space;

	if (average == KERF_AVERAGE_EXPONENTIAL) {
		decay(data, window, fitted);
		return;
	}
	space = gsl_movstat_alloc2(GSL_MIN(window / 2, data.count - 1),
				   GSL_MIN((window - 1) / 2, data.count - 1));
	if (average == KERF_AVERAGE_MEDIAN)
		gsl_movstat_median(GSL_MOVSTAT_END_TRUNCATE, &y.vector, &result.vector, space);
	else
		gsl_movstat_mean(GSL_MOVSTAT_END_TRUNCATE, &y.vector, &result.vector, space);
	gsl_movstat_free(space);
}

double kerf_smooth_get_r2(KerfData data, const double *fitted)
{
	double total = gsl_stats_tss(&data.at->y, 2, data.count), squares = 0;

	for (size_t i = 0; i < data.count; i++)
		squares += gsl_pow_2(data.at[i].y - fitted[i]);
	return total > 0 ? 1 - squares / total : NAN;
}
