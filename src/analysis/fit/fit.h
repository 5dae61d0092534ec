/* Fits models of growth to any table of a profile. docs/models.md describes the result. */
#pragma once

#include "analysis/fit/axes.h"
#include "stats/growth/kernel.h"
#include "stats/growth/smooth.h"

typedef enum {
	KERF_FIT_FULL,
	KERF_FIT_INTERVAL,
	KERF_FIT_BISECTION,
	/* These assume no model. */
	KERF_FIT_REGRESSOGRAM,
	KERF_FIT_MOVING_AVERAGE,
	KERF_FIT_KERNEL,
} KerfFitMethod;

/* By KerfFitMethod, and then NULL. */
extern const char *const kerf_fit_method_names[];

/* All zeros ask for the defaults. */
typedef struct {
	KerfAxisNames axes;
	KerfFitMethod method;
	unsigned models; /* a bit for each KerfModel to try */
	size_t intervals, buckets, window;
	KerfAverage average;
	KerfKernel kernel;
	KerfBandwidthRule rule;
	double bandwidth;    /* in place of the rule */
	const double *sizes; /* at which to predict, with a method that has models */
	size_t n_sizes;
} KerfFitOptions;

/* Fails if no name in @source has three sizes. The caller owns the result. */
KerfProfile *kerf_fit(const KerfProfile *source, const KerfFitOptions *options, GError **error);
