#include "stats/growth/order.h"

#include <math.h>

#define LOGARITHM_DEGREE 0.1
#define EXPONENTIAL_DEGREE 1000

/* A power this near to a whole exponent has that order. */
#define WHOLE_POWER 0.15

/* A step of degree below this is a logarithm's worth, which a cache can feign. */
#define LARGE_STEP 0.35

/* A fitted model that explains less of the variance than this shows no growth. */
#define MIN_R2 0.3

/* Over the sizes, new/old must rise by this factor, and by this many times the fits' errors. */
#define LARGE_STEP_RISE 2.0
#define LARGE_STEP_ERRORS 4
#define SMALL_STEP_RISE 1.3
#define SMALL_STEP_ERRORS 10

#define MIN_SHARED_RANGE 4
#define GRID_STEPS 32

static const double degrees[KERF_MODELS] = {
	[KERF_MODEL_LOGARITHMIC] = LOGARITHM_DEGREE,      [KERF_MODEL_LINEAR] = 1,
	[KERF_MODEL_LINEARITHMIC] = 1 + LOGARITHM_DEGREE, [KERF_MODEL_QUADRATIC] = 2,
	[KERF_MODEL_EXPONENTIAL] = EXPONENTIAL_DEGREE,
};

const char *kerf_growth_verdict_get_name(KerfGrowthVerdict verdict)
{
	return (const char *[]){ "same", "inconclusive", "better", "worse" }[verdict];
}

static KerfModel simplify(const KerfFormula *formula, double x_start, double x_end)
{
	const double *b = formula->b;

	if (kerf_formula_evaluate(formula, x_end) <= kerf_formula_evaluate(formula, x_start) ||
	    (formula->model != KERF_MODEL_QUADRATIC && !(b[1] > 0)))
		return KERF_MODEL_CONSTANT;
	if (formula->model == KERF_MODEL_QUADRATIC && !(2 * b[2] * x_end > b[1]))
		return KERF_MODEL_LINEAR;
	if (formula->model != KERF_MODEL_POWER)
		return formula->model;
	return fabs(b[1] - 1) < WHOLE_POWER   ? KERF_MODEL_LINEAR
	       : fabs(b[1] - 2) < WHOLE_POWER ? KERF_MODEL_QUADRATIC
					      : KERF_MODEL_POWER;
}

static KerfGrowth describe(const KerfFormula *formula, KerfModel model, double x_start,
			   double x_end)
{
	double degree = model == KERF_MODEL_POWER ? formula->b[1] : degrees[model];

	return (KerfGrowth){ *formula, x_start, x_end, NAN, model, degree, degree, degree };
}

KerfGrowth kerf_growth_from_formula(const KerfFormula *formula, double r2, double x_start,
				    double x_end)
{
	KerfModel model = r2 < MIN_R2 ? KERF_MODEL_CONSTANT : simplify(formula, x_start, x_end);

	return describe(formula, model, x_start, x_end);
}

KerfGrowth kerf_growth_from_choice(const KerfChoice *choice)
{
	double start = choice->x_start, end = choice->x_end;
	KerfGrowth growth = kerf_growth_from_formula(&choice->best, 1, start, end);

	growth.error = choice->error;
	for (size_t i = 0; i < choice->n_close; i++) {
		double degree =
			kerf_growth_from_formula(&choice->close[i].formula, 1, start, end).degree;

		growth.least_degree = fmin(growth.least_degree, degree);
		growth.most_degree = fmax(growth.most_degree, degree);
	}
	return growth;
}

double kerf_growth_score_formula(KerfModel model, double r2)
{
	bool is_supple = model == KERF_MODEL_QUADRATIC || kerf_model_is_product(model);
	double unexplained = fmax(1 - r2, 1e-12);

	if (model == KERF_MODEL_CONSTANT)
		return fmin(1 - MIN_R2, r2 == 1 ? 0 : 1);
	return isnan(r2)   ? INFINITY
	       : is_supple ? fmin(2 * unexplained, (1 + unexplained) / 2)
			   : unexplained;
}

/* The logarithm of the factor by which high/low rises from its least to the largest size. */
static double get_rise(const KerfGrowth *low, const KerfGrowth *high)
{
	double start = fmax(low->x_start, high->x_start), end = fmin(low->x_end, high->x_end);
	double least = INFINITY, last = NAN;

	if (end < MIN_SHARED_RANGE * start) {
		start = fmin(low->x_start, high->x_start);
		end = fmax(low->x_end, high->x_end);
	}
	start = start > 0 ? start : fmin(1, end / GRID_STEPS);
	for (int step = 0; step <= GRID_STEPS; step++) {
		double x = start * pow(end / start, (double)step / GRID_STEPS);

		last = log(kerf_formula_evaluate(&high->formula, x)) -
		       log(kerf_formula_evaluate(&low->formula, x));
		least = isfinite(last) ? fmin(least, last) : least;
	}
	/* Only a cost that was nothing, or a line that has fallen through 0, has no logarithm. */
	return kerf_formula_evaluate(&low->formula, end) <= 0 ? INFINITY : last - least;
}

static bool is_clearly_steeper(const KerfGrowth *low, const KerfGrowth *high)
{
	double step = high->least_degree - low->most_degree, rise = get_rise(low, high);
	double error = hypot(low->error, high->error);

	if (high->degree - low->degree >= LARGE_STEP && step >= LARGE_STEP / 2)
		return rise > fmax(log(LARGE_STEP_RISE), LARGE_STEP_ERRORS * error);
	return step > 0 && rise > log(SMALL_STEP_RISE) && rise > SMALL_STEP_ERRORS * error;
}

KerfGrowthVerdict kerf_growth_compare(const KerfGrowth *old, const KerfGrowth *new)
{
	if (old->model == new->model && fabs(new->degree - old->degree) < WHOLE_POWER)
		return KERF_GROWTH_SAME;
	if (new->degree > old->degree)
		return is_clearly_steeper(old, new) ? KERF_GROWTH_WORSE : KERF_GROWTH_INCONCLUSIVE;
	return is_clearly_steeper(new, old) ? KERF_GROWTH_BETTER : KERF_GROWTH_INCONCLUSIVE;
}
