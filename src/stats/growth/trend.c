#include "stats/growth/trend.h"

#include <gsl/gsl_math.h>
#include <gsl/gsl_randist.h>
#include <gsl/gsl_sort_double.h>
#include <gsl/gsl_statistics_double.h>

#include "stats/ratio.h"

#define OUTLIER_SCALES 8

/* However many points there are, they count as this many independent ones. */
#define MAX_RUNS 16
#define RUN_TRIM 0.2

/* Below this, differences between models are rounding. */
#define MIN_SCALE 1e-9
#define MAX_ROUNDS 30
#define SETTLED 0.003

/* How the value at @x changes with each coefficient, or with its logarithm in a product. */
static size_t get_slopes(const KerfTrend *trend, double x, double slopes[KERF_MODEL_MAX_TERMS])
{
	size_t count = kerf_model_get_terms(trend->formula.model, x, slopes);

	if (trend->is_square_only)
		slopes[1] = slopes[--count];
	if (kerf_model_is_product(trend->formula.model)) {
		slopes[0] = kerf_formula_evaluate(&trend->formula, x);
		slopes[1] *= slopes[0];
	}
	return count;
}

static void take_step(KerfTrend *trend, KerfData data)
{
	const double *step = trend->solution.coefficients;
	KerfModel model = trend->formula.model;
	double *b = trend->formula.b, first[KERF_MODEL_MAX_TERMS], last[KERF_MODEL_MAX_TERMS],
	       reach;

	if (!kerf_model_is_product(model)) {
		b[0] += step[0];
		b[trend->is_square_only ? 2 : 1] += step[1];
		b[2] += step[2];
		return;
	}
	/* A product is only nearly linear, so no step changes it by more than a factor of e. */
	kerf_model_get_terms(model, data.at[0].x, first);
	kerf_model_get_terms(model, data.at[data.count - 1].x, last);
	reach = fmax(1,
		     fmax(fabs(step[0] + step[1] * first[1]), fabs(step[0] + step[1] * last[1])));
	b[0] *= exp(step[0] / reach);
	b[1] = model == KERF_MODEL_POWER ? b[1] + step[1] / reach : b[1] * exp(step[1] / reach);
}

static double weigh(double tails, double residual, double scale)
{
	return (tails + 1) / (tails + gsl_pow_2(residual / scale));
}

static double update_scale(double tails, const double *residuals, size_t count, size_t n_terms,
			   double scale)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += weigh(tails, residuals[i], scale) * gsl_pow_2(residuals[i]);
	return isfinite(sum) ? fmax(sqrt(sum / (double)(count - n_terms)), MIN_SCALE) : NAN;
}

static double get_misfit(double tails, const double *residuals, size_t count, double scale)
{
	double sum = 2 * (double)count * log(scale / gsl_ran_tdist_pdf(0, tails));

	for (size_t i = 0; i < count; i++)
		sum += (tails + 1) * log1p(gsl_pow_2(residuals[i] / scale) / tails);
	return sum;
}

static double get_deviation(const double *residuals, size_t count, size_t n_terms, double scale)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += gsl_pow_2(fmin(fabs(residuals[i]), OUTLIER_SCALES * scale));
	return sqrt(sum / (double)(count - n_terms));
}

static void find_residuals(const KerfTrend *trend, KerfData data, const double *units,
			   double *residuals)
{
	for (size_t i = 0; i < data.count; i++)
		residuals[i] =
			(data.at[i].y - kerf_formula_evaluate(&trend->formula, data.at[i].x)) /
			units[i];
}

/* One round of Gauss-Newton, with the weights that the last round's residuals give. */
static bool improve(KerfTrend *trend, KerfData data, const double *units, double *residuals,
		    double scale)
{
	double cells[KERF_TREND_MAX_POINTS][KERF_MODEL_MAX_TERMS + 1];
	size_t n_terms = 0;
	gsl_matrix_view rows;

	for (size_t i = 0; i < data.count; i++) {
		double weight =
			sqrt(weigh(trend->tails, residuals[i], scale) / weigh(trend->tails, 0, 1));

		n_terms = get_slopes(trend, data.at[i].x, cells[i]);
		for (size_t j = 0; j < n_terms; j++)
			cells[i][j] *= weight / units[i];
		cells[i][n_terms] = weight * residuals[i];
	}
	rows = gsl_matrix_view_array_with_tda(&cells[0][0], data.count, n_terms + 1,
					      KERF_MODEL_MAX_TERMS + 1);
	if (!kerf_squares_solve(&rows.matrix, &trend->solution))
		return false;
	take_step(trend, data);
	find_residuals(trend, data, units, residuals);
	return true;
}

/* Reorders @residuals. */
static void judge_runs(KerfTrend *trend, double *residuals, size_t count)
{
	size_t n_terms = trend->solution.n_terms, runs = GSL_MIN(count, MAX_RUNS);
	double means[MAX_RUNS], scale = INFINITY;

	for (size_t run = 0; run < runs; run++) {
		size_t start = run * count / runs, length = (run + 1) * count / runs - start;

		gsl_sort(residuals + start, 1, length);
		means[run] = sqrt((double)length) * gsl_stats_trmean_from_sorted_data(
							    RUN_TRIM, residuals + start, 1, length);
	}
	for (int round = 0; round < MAX_ROUNDS; round++)
		scale = update_scale(trend->tails, means, runs, n_terms, scale);
	trend->runs = runs;
	trend->correlation =
		scale > MIN_SCALE ? gsl_stats_lag1_autocorrelation_m(means, 1, runs, 0) : 0;
	trend->run_misfit = get_misfit(trend->tails, means, runs, scale);
	trend->shared_noise = fmax(trend->noise, get_deviation(means, runs, n_terms, scale));
}

static bool start(KerfTrend *trend, KerfData data)
{
	KerfRegression logarithmic = { .formula.model = trend->formula.model };

	if (kerf_model_is_product(trend->formula.model) &&
	    !kerf_model_regress(trend->formula.model, data, &logarithmic))
		return false;
	trend->formula = logarithmic.formula;
	return true;
}

bool kerf_trend_fit(KerfTrend *trend, KerfData data)
{
	double units[KERF_TREND_MAX_POINTS], residuals[KERF_TREND_MAX_POINTS];
	double slopes[KERF_MODEL_MAX_TERMS], scale = INFINITY, last_scale;
	size_t n_terms = get_slopes(trend, 1, slopes);
	int round = 0;

	if (data.count < 2 || (n_terms > 1 && kerf_data_count_sizes(data) <= n_terms) ||
	    !start(trend, data))
		return false;
	for (size_t i = 0; i < data.count; i++)
		units[i] = hypot(data.at[i].y, trend->knee);
	find_residuals(trend, data, units, residuals);
	do {
		if (!improve(trend, data, units, residuals, scale))
			return false;
		last_scale = scale;
		scale = update_scale(trend->tails, residuals, data.count, n_terms, scale);
	} while (++round < MAX_ROUNDS && fabs(last_scale - scale) > SETTLED * scale);

	trend->point_misfit = get_misfit(trend->tails, residuals, data.count, scale);
	for (size_t i = 0; i < data.count; i++)
		trend->point_misfit += 2 * log(units[i]);
	trend->noise = get_deviation(residuals, data.count, n_terms, scale);
	trend->degrees = (double)(data.count - n_terms);
	judge_runs(trend, residuals, data.count);
	return isfinite(trend->point_misfit + trend->run_misfit);
}

double kerf_trend_get_margin(const KerfTrend *trend, double x)
{
	double unit = hypot(kerf_formula_evaluate(&trend->formula, x), trend->knee);
	double slopes[KERF_MODEL_MAX_TERMS];

	get_slopes(trend, x, slopes);
	return kerf_student_factor(trend->degrees) *
	       hypot(trend->noise * unit, trend->shared_noise * sqrt(kerf_squares_get_leverage(
									&trend->solution, slopes)));
}
