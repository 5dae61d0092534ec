/* The order of a growth, and whether it differs between two versions of a program. */
#pragma once

#include "stats/growth/choice.h"

typedef struct {
	KerfFormula formula;
	double x_start, x_end;
	double error; /* as in KerfChoice; NaN if the points are not known */
	/* The plainest that grows as it does: a falling line is constant, x^1.96 quadratic. */
	KerfModel model;
	/* Its exponent, where a logarithm counts a little, and the extremes among its rivals. */
	double degree, least_degree, most_degree;
} KerfGrowth;

typedef enum {
	KERF_GROWTH_SAME,
	KERF_GROWTH_INCONCLUSIVE, /* the orders differ, and noise could explain that */
	KERF_GROWTH_BETTER,
	KERF_GROWTH_WORSE,
} KerfGrowthVerdict;

/* "same", "inconclusive", "better" or "worse". */
const char *kerf_growth_verdict_get_name(KerfGrowthVerdict verdict);

KerfGrowth kerf_growth_from_choice(const KerfChoice *choice);

/* For a model that some other tool fitted, and that explains the share @r2 of the variance. */
KerfGrowth kerf_growth_from_formula(const KerfFormula *formula, double r2, double x_start,
				    double x_end);

/* The lower, the better such a model is among those of one function. Infinite without an @r2. */
double kerf_growth_score_formula(KerfModel model, double r2);

/* A cost that is only some times larger at every size is the same. */
KerfGrowthVerdict kerf_growth_compare(const KerfGrowth *old, const KerfGrowth *new);
