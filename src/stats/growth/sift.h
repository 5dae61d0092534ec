/* The points that all models compete on: few enough, all with a logarithm, and without spikes. */
#pragma once

#include "stats/growth/trend.h"

typedef struct {
	KerfData data; /* lies in @points */
	KerfDatum points[KERF_TREND_MAX_POINTS];
	double thinning; /* how many of the data's points went into each */
	size_t spikes;
} KerfSifted;

/* @data has three points or more. */
void kerf_data_sift(KerfData data, KerfSifted *sifted);
