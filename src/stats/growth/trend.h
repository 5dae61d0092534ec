/*
 * A model fitted as timings need it. Their noise is in proportion to their size, has outliers, and
 * is shared by neighbours (a cache level, a slow second); ordinary least squares assume otherwise.
 */
#pragma once

#include "stats/growth/squares.h"

#define KERF_TREND_MAX_POINTS 512

typedef struct {
	/* These say what to fit. */
	KerfFormula formula; /* its model; the coefficients are a result */
	bool is_square_only; /* a quadratic with no b1 */
	double knee;         /* noise is the same for any y below this, and in proportion above */
	double tails; /* noise is Student's t of these degrees: the fewer, the cheaper an outlier */

	double point_misfit; /* -2 ln likelihood; it compares between knees */
	double run_misfit;   /* the same of runs of neighbours, which compares between models */
	size_t runs;
	double correlation;  /* of neighbouring runs' residuals: about 0 if they are only noise */
	double noise;        /* a point's standard deviation, as a share of hypot(y, knee) */
	double shared_noise; /* the same as the runs imply it: more, if neighbours agree */
	double degrees;      /* of freedom */
	KerfSquares solution;
} KerfTrend;

/* @data has at most KERF_TREND_MAX_POINTS. Fails unless there are more sizes than coefficients. */
bool kerf_trend_fit(KerfTrend *trend, KerfData data);

/* Half the width of the 95% interval of a new measurement at @x. */
double kerf_trend_get_margin(const KerfTrend *trend, double x);
