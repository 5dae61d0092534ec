/* The seven models, on a whole series or on pieces of it. */
#include "analysis/fit/fitting.h"
#include "analysis/fit/models.h"
#include "analysis/fit/phrase.h"
#include "base/units.h"
#include "stats/growth/pieces.h"

#define DEFAULT_INTERVALS 3
#define POOR_ERROR 0.25

static size_t cut(const KerfFitOptions *options, KerfData data, unsigned models, KerfData *pieces)
{
	if (options->method == KERF_FIT_BISECTION)
		return kerf_pieces_bisect(data, models, pieces);
	return kerf_pieces_cut_evenly(
		data, options->method == KERF_FIT_FULL ? 1 : options->intervals ?: DEFAULT_INTERVALS,
		pieces);
}

/* From 1. Those that could not compete come last. */
static unsigned get_rank(const KerfChoice *choice, KerfModel model)
{
	double own = fmin(choice->deficits[model], INFINITY);
	unsigned rank = 1;

	for (KerfModel other = 0; other < KERF_MODELS; other++) {
		double theirs = fmin(choice->deficits[other], INFINITY);

		rank += theirs < own || (theirs == own && other < model);
	}
	return rank;
}

static void add_model(const KerfFitting *fitting, KerfModelRow row, KerfModel model, KerfData piece,
		      const KerfChoice *choice)
{
	KerfRegression regression;

	kerf_model_regress(model, piece, &regression);
	memcpy(row.b, regression.formula.b, sizeof(row.b));
	row.b[2] = model == KERF_MODEL_QUADRATIC ? row.b[2] : NAN;
	row.model = kerf_model_names[model];
	row.r2 = regression.r2;
	row.points = regression.used;
	row.deficit = choice->deficits[model];
	row.x_start = choice->x_start;
	row.x_end = choice->x_end;
	kerf_models_add(fitting->models, &row);
}

static void add_models(const KerfFitting *fitting, const char *name, KerfData piece,
		       const KerfChoice *choice, bool is_last)
{
	const KerfFitOptions *options = fitting->options;
	KerfModelRow row = kerf_model_row(name, NULL, kerf_fit_method_names[options->method]);

	for (row.rank = 1; row.rank <= KERF_MODELS; row.rank++) {
		row.is_best = is_last && row.rank == 1;
		for (KerfModel model = 0; model < KERF_MODELS; model++)
			if (get_rank(choice, model) == row.rank &&
			    (options->models ?: KERF_ALL_MODELS) & 1u << model)
				add_model(fitting, row, model, piece, choice);
	}
}

static void add_order(const KerfFitting *fitting, const char *name, KerfData piece,
		      const KerfChoice *choice)
{
	g_autofree char *formula = kerf_phrase_formula(&choice->best);
	g_autofree char *rivals = kerf_phrase_models(choice->rivals);

	kerf_table_add(fitting->orders, kerf_string(name),
		       kerf_string(kerf_model_names[choice->best.model]), kerf_string(formula),
		       kerf_string(rivals), kerf_uint(piece.count), kerf_uint(choice->spikes),
		       kerf_real(choice->x_start), kerf_real(choice->x_end),
		       kerf_real(100 * choice->error), kerf_real(choice->best.b[0]),
		       kerf_real(choice->best.b[1]), kerf_real(choice->best.b[2]));
}

static void add_predictions(const KerfFitting *fitting, const char *name, const KerfChoice *choices,
			    size_t count)
{
	for (size_t i = 0; i < fitting->options->n_sizes; i++) {
		double x = fitting->options->sizes[i];
		const KerfChoice *choice = choices + count - 1;
		KerfPrediction prediction;

		while (choice > choices && x < choice->x_start)
			choice--;
		prediction = kerf_choice_predict(choice, x);
		kerf_table_add(fitting->predictions, kerf_string(name),
			       kerf_string(kerf_model_names[choice->best.model]), kerf_real(x),
			       kerf_real(prediction.value), kerf_real(prediction.low),
			       kerf_real(prediction.high));
	}
}

static char *describe(const KerfChoice *choices, size_t count)
{
	GString *text = g_string_new("is ");

	for (const KerfChoice *choice = choices; choice < choices + count; choice++) {
		g_autofree char *rivals = kerf_phrase_models(choice->rivals);

		if (choice > choices)
			g_string_append_printf(text, ", then from %s ",
					       kerf_format_significant(choice->x_start).text);
		if (choice->best.model == KERF_MODEL_POWER)
			g_string_append_printf(text, "a power, x^%.3g", choice->best.b[1]);
		else
			g_string_append(text, kerf_model_names[choice->best.model]);
		if (rivals && count == 1)
			g_string_append_printf(text, ", or perhaps %s", rivals);
	}
	return g_string_free(text, FALSE);
}

static char *find_doubt(const KerfFitting *fitting, const char *name, const KerfChoice *choice)
{
	g_autofree char *rivals = kerf_phrase_models(choice->rivals);

	if (choice->error > POOR_ERROR)
		return g_strdup_printf(
			"no model fits %s well, as its points lie %.0f%% from the best; its cost "
			"may "
			"depend on more than its size%s",
			name, 100 * choice->error,
			fitting->options->method == KERF_FIT_FULL
				? ", or change its order on the way (--method bisection)"
				: "");
	if (rivals)
		return g_strdup_printf("for %s the data cannot tell %s from %s; more sizes, over a "
				       "wider range, would",
				       name, kerf_model_names[choice->best.model], rivals);
	return NULL;
}

bool kerf_fitting_add_models(const KerfFitting *fitting, KerfOutcome *outcome)
{
	unsigned models = fitting->options->models ?: KERF_ALL_MODELS;
	const char *name = outcome->series->name;
	KerfData data = kerf_series_get_data(outcome->series), pieces[KERF_MAX_PIECES];
	size_t count = cut(fitting->options, data, models, pieces);
	g_autofree KerfChoice *choices = g_new(KerfChoice, count);
	double *fitted = outcome->fitted;

	for (size_t i = 0; i < count; i++)
		if (!kerf_choice_make(pieces[i], models, &choices[i]))
			return false;
	for (size_t i = 0; i < count; i++) {
		add_models(fitting, name, pieces[i], &choices[i], i == count - 1);
		add_order(fitting, name, pieces[i], &choices[i]);
		for (size_t j = 0; j < pieces[i].count; j++)
			*fitted++ = kerf_formula_evaluate(&choices[i].best, pieces[i].at[j].x);
	}
	add_predictions(fitting, name, choices, count);
	outcome->finding = describe(choices, count);
	outcome->doubt = find_doubt(fitting, name, &choices[count - 1]);
	outcome->degree = kerf_growth_from_choice(&choices[count - 1]).degree;
	return true;
}
