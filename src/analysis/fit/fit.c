/* Fits each series, the most costly first, and heads the result with the steepest. */
#include "analysis/fit/tables.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/units.h"
#include "profile/cells.h"
#include "profile/label.h"

#define MAX_DOUBTS 5

const char *const kerf_fit_method_names[] = {
	"full", "interval", "bisection", "regressogram", "moving-average", "kernel", NULL,
};

static void outcome_clear(gpointer data)
{
	KerfOutcome *outcome = data;

	g_free(outcome->fitted);
	g_free(outcome->finding);
	g_free(outcome->doubt);
}

static double get_last_cost(const KerfSeries *series)
{
	return g_array_index(series->points, KerfDatum, series->points->len - 1).y;
}

static int compare_costs(const void *a, const void *b)
{
	double left = get_last_cost(*(KerfSeries *const *)a);
	double right = get_last_cost(*(KerfSeries *const *)b);

	return (left < right) - (left > right);
}

static bool fit_series(const KerfFitting *fitting, KerfOutcome *outcome)
{
	if (!kerf_series_can_be_fitted(outcome->series))
		return false;
	outcome->fitted = g_new(double, outcome->series->points->len);
	if (fitting->options->method < KERF_FIT_REGRESSOGRAM)
		return kerf_fitting_add_models(fitting, outcome);
	kerf_fitting_add_smooth(fitting, outcome);
	return true;
}

static void add_points(KerfTable *points, const KerfOutcome *outcome)
{
	KerfData data = kerf_series_get_data(outcome->series);

	for (size_t i = 0; i < data.count; i++)
		kerf_table_add(points, kerf_string(outcome->series->name), kerf_real(data.at[i].x),
			       kerf_real(data.at[i].y), kerf_real(outcome->fitted[i]));
}

static const char *get_need(const KerfFitOptions *options)
{
	return options->models ? "more different sizes than the model has coefficients, and for a "
				 "logarithm values above 0"
			       : "3 or more different sizes";
}

static void append_prediction(GString *line, const KerfTable *predictions, const char *name)
{
	const KerfColumn *columns = kerf_table_get_schema(predictions)->columns;
	const char *unit = columns[kerf_table_find_column(predictions, "predicted")].unit;
	g_autofree char *value = NULL;
	size_t row = 0;

	while (!g_str_equal(kerf_cells_get_text(predictions, row, "name"), name))
		row++;
	if (isnan(kerf_cells_get_number(predictions, row, "predicted")))
		return;
	value = kerf_label_significant(unit, kerf_cells_get(predictions, row, "predicted"));
	g_string_append_printf(
		line, "; at %s expect %s",
		kerf_format_significant(kerf_cells_get_number(predictions, row, "x")).text, value);
}

static void conclude(const KerfFitting *fitting, const GArray *outcomes, KerfProfile *result)
{
	const KerfOutcome *leader = &g_array_index(outcomes, KerfOutcome, 0);
	g_autoptr(GString) line = g_string_new(NULL);
	size_t doubts = 0;

	for (guint i = 0; i < outcomes->len; i++) {
		const KerfOutcome *outcome = &g_array_index(outcomes, KerfOutcome, i);

		leader = outcome->degree > leader->degree ? outcome : leader;
		if (outcome->doubt && doubts++ < MAX_DOUBTS)
			kerf_profile_add_note(result, "%s", outcome->doubt);
	}
	if (doubts > MAX_DOUBTS)
		kerf_profile_add_note(result, "%s more names have a rival model or a poor fit",
				      kerf_format_count(doubts - MAX_DOUBTS).text);
	g_string_printf(line, "%s %s", leader->series->name, leader->finding);
	if (fitting->predictions) {
		append_prediction(line, fitting->predictions, leader->series->name);
		kerf_profile_add_note(
			result, "low and high hold 95%% of new measurements if the model still "
				"holds there; a cache or memory that runs out will break it");
	}
	kerf_profile_set_headline(result, "%s", line->str);
	kerf_profile_set_summary(result, "names", kerf_uint(outcomes->len));
}

static bool fit_all(KerfFitting *fitting, const KerfAxes *axes, GPtrArray *all, KerfProfile *result,
		    GError **error)
{
	g_autoptr(GArray) outcomes = g_array_new(FALSE, FALSE, sizeof(KerfOutcome));
	g_autoptr(KerfProgress) progress = kerf_progress_new("fitting", all->len);
	KerfTable *points = kerf_fitting_add_tables(fitting, axes, result);
	const KerfSeries *unfit = NULL;

	g_array_set_clear_func(outcomes, outcome_clear);
	g_ptr_array_sort(all, compare_costs);
	for (guint i = 0; i < all->len; i++) {
		KerfOutcome outcome = { .series = all->pdata[i] };

		if (fit_series(fitting, &outcome)) {
			add_points(points, &outcome);
			g_array_append_val(outcomes, outcome);
		} else {
			unfit = unfit ?: outcome.series;
			outcome_clear(&outcome);
		}
		kerf_progress_update(progress, i);
	}
	if (!outcomes->len)
		return kerf_fail(error,
				 "there are too few points in %s" KERF_CAUSE
				 "a name needs %s" KERF_FIX
				 "measure more sizes, or check --x and --by",
				 result->subtitle, get_need(fitting->options));
	if (unfit)
		kerf_profile_add_note(
			result, "%s of %s names, such as %s, cannot be fitted: that takes %s",
			kerf_format_count(all->len - outcomes->len).text,
			kerf_format_count(all->len).text, unfit->name, get_need(fitting->options));
	conclude(fitting, outcomes, result);
	kerf_profile_set_summary(result, "points", kerf_uint(kerf_table_count_rows(points)));
	return true;
}

static void point_to_stored_models(const KerfProfile *source, GError **error)
{
	g_autoptr(GError) plain = NULL;

	if (!error || !kerf_cells_count_rows(kerf_profile_get_table(source, "models")))
		return;
	plain = g_steal_pointer(error);
	(void)kerf_fail(
		error, "%s" KERF_OR "see the models that it holds, with kerf report --table models",
		plain->message);
}

KerfProfile *kerf_fit(const KerfProfile *source, const KerfFitOptions *options, GError **error)
{
	g_autoptr(KerfProfile) result = kerf_profile_new("fit");
	g_autoptr(KerfAxes) axes = kerf_axes_choose(source, &options->axes, true, error);
	g_autoptr(GPtrArray) all = axes ? kerf_series_gather(axes, result, error) : NULL;
	KerfFitting fitting = { .options = options };

	g_assert(!options->n_sizes || options->method < KERF_FIT_REGRESSOGRAM);
	if (!all)
		return NULL;
	result->subtitle = kerf_axes_describe(axes);
	if (!fit_all(&fitting, axes, all, result, error)) {
		point_to_stored_models(source, error);
		return NULL;
	}
	kerf_profile_inherit(result, source);
	kerf_profile_set_summary(result, "method",
				 kerf_string(kerf_fit_method_names[options->method]));
	return g_steal_pointer(&result);
}
