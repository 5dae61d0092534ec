#include "stats/growth/sift.h"

#include <gsl/gsl_math.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>
#include <gsl/gsl_vector.h>

#define THINNING_TRIM 0.25

/* A spike is this many times its neighbours. If more than this share are, they are no accidents. */
#define SPIKE_RATIO 2
#define MAX_SPIKE_SHARE 0.25

/* Sizes with no logarithm go, unless the rest would be too few. */
static KerfData keep_positive(KerfData data)
{
	KerfData positive = data;
	size_t sizes;

	while (positive.count && positive.at->x <= 0)
		positive = (KerfData){ positive.at + 1, positive.count - 1 };
	sizes = kerf_data_count_sizes(positive);
	return sizes > KERF_MODEL_MIN_POINTS && 2 * sizes > kerf_data_count_sizes(data) + 1
		       ? positive
		       : data;
}

static void thin(KerfData data, KerfSifted *sifted)
{
	size_t kept = GSL_MIN(data.count, KERF_TREND_MAX_POINTS);
	gsl_vector *values = gsl_vector_alloc(data.count / KERF_TREND_MAX_POINTS + 1);

	for (size_t i = 0; i < kept; i++) {
		size_t start = i * data.count / kept, count = (i + 1) * data.count / kept - start;

		for (size_t j = 0; j < count; j++)
			values->data[j] = data.at[start + j].y;
		gsl_sort(values->data, 1, count);
		sifted->points[i] = (KerfDatum){
			gsl_stats_trmean_from_sorted_data(THINNING_TRIM, &data.at[start].x, 2,
							  count),
			gsl_stats_trmean_from_sorted_data(THINNING_TRIM, values->data, 1, count),
		};
	}
	gsl_vector_free(values);
	sifted->data = (KerfData){ sifted->points, kept };
	sifted->thinning = (double)data.count / (double)kept;
}

/* The first point is one if the cost then drops and stays down: a cold start. The last never is. */
static bool is_spike(KerfData data, size_t i)
{
	const KerfDatum *point = data.at + i;

	if (i == 0)
		return point[0].y > SPIKE_RATIO * point[1].y && point[1].y < 1.25 * point[2].y;
	return i + 1 < data.count && point->y > SPIKE_RATIO * fmax(point[-1].y, point[1].y);
}

static void remove_spikes(KerfSifted *sifted)
{
	KerfData data = sifted->data;
	bool spikes[KERF_TREND_MAX_POINTS];
	size_t count = 0;

	for (size_t i = 0; i < data.count; i++)
		count += spikes[i] = is_spike(data, i);
	if ((double)count > MAX_SPIKE_SHARE * (double)data.count ||
	    gsl_stats_min(&data.at->y, 2, data.count) <= 0)
		return;
	sifted->spikes = count;
	sifted->data.count = 0;
	for (size_t i = 0; i < data.count; i++)
		if (!spikes[i])
			sifted->points[sifted->data.count++] = data.at[i];
}

void kerf_data_sift(KerfData data, KerfSifted *sifted)
{
	sifted->spikes = 0;
	thin(keep_positive(data), sifted);
	remove_spikes(sifted);
}
