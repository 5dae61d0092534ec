/* Curves that assume no model. Each fills @fitted with a value for each point, of one or more. */
#pragma once

#include "stats/growth/model.h"

typedef enum {
	KERF_AVERAGE_MEAN,
	KERF_AVERAGE_MEDIAN,
	KERF_AVERAGE_EXPONENTIAL, /* only for a moving average */
} KerfAverage;

/* The one, from 0, of @buckets equally wide ranges of x that holds @x. */
size_t kerf_smooth_find_bucket(KerfData data, size_t buckets, double x);

/* A regressogram: the average of each bucket. */
void kerf_smooth_by_buckets(KerfData data, size_t buckets, KerfAverage average, double *fitted);

/*
 * The average of @window points around each, or of those that there are at the ends. The
 * exponential one looks only back, and gives a new point the weight 2 / (@window + 1).
 */
void kerf_smooth_by_window(KerfData data, size_t window, KerfAverage average, double *fitted);

/* The share of y's variance that @fitted explains. NaN if there is none. */
double kerf_smooth_get_r2(KerfData data, const double *fitted);
