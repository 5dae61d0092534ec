/* Nadaraya-Watson kernel regression: at each x, the mean of y weighted by nearness. */
#pragma once

#include "stats/growth/model.h"

typedef enum {
	KERF_KERNEL_GAUSSIAN,
	KERF_KERNEL_EPANECHNIKOV,
	KERF_KERNEL_TRICUBE,
} KerfKernel;

typedef enum {
	KERF_BANDWIDTH_CROSS_VALIDATION, /* the one that best predicts each point from the others */
	KERF_BANDWIDTH_SCOTT,
	KERF_BANDWIDTH_SILVERMAN,
} KerfBandwidthRule;

/* Both need two different x. Past 1,024 points they work on the means of neighbours. */
double kerf_kernel_choose_bandwidth(KerfData data, KerfKernel kernel, KerfBandwidthRule rule);
void kerf_kernel_smooth(KerfData data, KerfKernel kernel, double bandwidth, double *fitted);
