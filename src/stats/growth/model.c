#include "stats/growth/model.h"

#include <gsl/gsl_statistics_double.h>
#include <math.h>
#include <string.h>

#include "stats/growth/squares.h"

const char *const kerf_model_names[] = {
	"constant",  "logarithmic", "linear",      "linearithmic",
	"quadratic", "power",       "exponential", NULL,
};

KerfModel kerf_model_find(const char *name)
{
	KerfModel model = 0;

	while (model < KERF_MODELS && strcmp(kerf_model_names[model], name) != 0)
		model++;
	return model;
}

size_t kerf_model_get_terms(KerfModel model, double x, double terms[KERF_MODEL_MAX_TERMS])
{
	terms[0] = 1;
	terms[1] = x;
	terms[2] = x * x;
	if (model == KERF_MODEL_LOGARITHMIC || model == KERF_MODEL_POWER)
		terms[1] = log(x);
	else if (model == KERF_MODEL_LINEARITHMIC)
		terms[1] = x * log(x);
	return model == KERF_MODEL_CONSTANT ? 1 : model == KERF_MODEL_QUADRATIC ? 3 : 2;
}

double kerf_formula_evaluate(const KerfFormula *formula, double x)
{
	double terms[KERF_MODEL_MAX_TERMS], sum = 0;
	const double *b = formula->b;

	if (formula->model == KERF_MODEL_POWER)
		return b[0] * pow(x, b[1]);
	if (formula->model == KERF_MODEL_EXPONENTIAL)
		return exp(log(b[0]) + x * log(b[1]));
	if (formula->model == KERF_MODEL_LINEARITHMIC && x == 0)
		return b[0];
	for (size_t i = kerf_model_get_terms(formula->model, x, terms); i--;)
		sum += b[i] * terms[i];
	return sum;
}

size_t kerf_data_count_sizes(KerfData data)
{
	size_t count = data.count != 0;

	for (size_t i = 1; i < data.count; i++)
		count += data.at[i].x != data.at[i - 1].x;
	return count;
}

/* Returns how many rows it filled, and counts their different x in @sizes. */
static size_t fill_rows(KerfModel model, KerfData data, gsl_matrix *rows, size_t *sizes)
{
	size_t used = 0;
	double last = NAN;

	for (const KerfDatum *point = data.at; point < data.at + data.count; point++) {
		double row[KERF_MODEL_MAX_TERMS + 1];
		size_t count = kerf_model_get_terms(model, point->x, row);

		row[count] = kerf_model_is_product(model) ? log(point->y) : point->y;
		if (!isfinite(row[count - 1]) || !isfinite(row[count]))
			continue;
		memcpy(gsl_matrix_ptr(rows, used++, 0), row, (count + 1) * sizeof(*row));
		*sizes += point->x != last;
		last = point->x;
	}
	return used;
}

static bool solve(gsl_matrix *rows, KerfRegression *regression)
{
	KerfFormula *formula = &regression->formula;
	const double *y = gsl_matrix_ptr(rows, 0, rows->size2 - 1);
	double total = gsl_stats_tss(y, rows->tda, rows->size1), least, most;
	KerfSquares solution;

	gsl_stats_minmax(&least, &most, y, rows->tda, rows->size1);
	if (!kerf_squares_solve(rows, &solution))
		return false;
	memcpy(formula->b, solution.coefficients, sizeof(formula->b));
	if (kerf_model_is_product(formula->model))
		formula->b[0] = exp(formula->b[0]);
	if (formula->model == KERF_MODEL_EXPONENTIAL)
		formula->b[1] = exp(formula->b[1]);
	if (least < most)
		regression->r2 = solution.n_terms == 1 ? 0 : 1 - solution.squares / total;
	return true;
}

bool kerf_model_regress(KerfModel model, KerfData data, KerfRegression *regression)
{
	double terms[KERF_MODEL_MAX_TERMS];
	size_t n_terms = kerf_model_get_terms(model, 1, terms), sizes = 0;
	gsl_matrix *rows = gsl_matrix_alloc(data.count + 1, n_terms + 1);
	size_t used = fill_rows(model, data, rows, &sizes);
	bool is_solved = used >= KERF_MODEL_MIN_POINTS && sizes >= n_terms;

	*regression = (KerfRegression){ { model, { NAN, NAN, NAN } }, NAN, used };
	if (is_solved) {
		gsl_matrix_view filled = gsl_matrix_submatrix(rows, 0, 0, used, n_terms + 1);

		is_solved = solve(&filled.matrix, regression);
	}
	gsl_matrix_free(rows);
	return is_solved;
}
