/* Which model the data favour: each one's misfit, on one scale, plus a penalty for its freedom. */
#pragma once

#include "stats/growth/trend.h"

/* The models, and the quadratic once more without its linear term. */
#define KERF_CHOICE_TRENDS (KERF_MODELS + 1)

typedef struct {
	KerfFormula best;
	/* By how much each model loses to the best, in -2 ln likelihood. NaN if it cannot be
	 * fitted. */
	double deficits[KERF_MODELS];
	unsigned rivals; /* a bit for each other model that the data cannot tell from the best */
	double error;    /* of the best: a typical point's distance from it, as a share */
	double x_start, x_end;
	size_t spikes; /* points that were left out as disturbed */

	KerfTrend close[KERF_CHOICE_TRENDS]; /* the best, and those that nearly are */
	size_t n_close;
	double thinning; /* how many points went into each that was fitted */
	bool is_never_negative;
} KerfChoice;

typedef struct {
	double value, low, high;
} KerfPrediction;

/* @models has a bit for each that may win. Fails if none of them can be fitted. */
bool kerf_choice_make(KerfData data, unsigned models, KerfChoice *choice);

/* Where 95% of new measurements at @x would fall, if the best model or a rival holds there. */
KerfPrediction kerf_choice_predict(const KerfChoice *choice, double x);
