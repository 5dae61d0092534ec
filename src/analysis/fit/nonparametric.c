/* The regressogram, moving averages and kernel regression. */
#include "analysis/fit/fitting.h"
#include "analysis/fit/models.h"
#include "base/units.h"

static const char *const average_names[] = { "mean", "median", "exponential average" };

static void add_buckets(const KerfFitting *fitting, const KerfOutcome *outcome, size_t buckets)
{
	KerfData data = kerf_series_get_data(outcome->series);
	double first = data.at[0].x, width = (data.at[data.count - 1].x - first) / (double)buckets;

	for (size_t start = 0, end = 0; start < data.count; start = end) {
		size_t bucket = kerf_smooth_find_bucket(data, buckets, data.at[start].x);

		while (end < data.count &&
		       kerf_smooth_find_bucket(data, buckets, data.at[end].x) == bucket)
			end++;
		kerf_table_add(fitting->buckets, kerf_string(outcome->series->name),
			       kerf_real(first + (double)bucket * width),
			       kerf_real(first + (double)(bucket + 1) * width),
			       kerf_uint(end - start), kerf_real(outcome->fitted[start]));
	}
}

/* These return how they smoothed, in words. */
static char *smooth_by_buckets(const KerfFitting *fitting, KerfOutcome *outcome, KerfData data)
{
	/* Rice's rule. */
	size_t buckets = fitting->options->buckets
				 ?: (size_t)ceil(2 * cbrt((double)kerf_data_count_sizes(data)));

	kerf_smooth_by_buckets(data, buckets, fitting->options->average, outcome->fitted);
	add_buckets(fitting, outcome, buckets);
	return g_strdup_printf("the %s of each of %s buckets",
			       average_names[fitting->options->average],
			       kerf_format_count(buckets).text);
}

static char *smooth_by_window(const KerfFitOptions *options, KerfOutcome *outcome, KerfData data)
{
	size_t window = options->window ?: MAX(3, (size_t)sqrt((double)data.count) | 1);

	kerf_smooth_by_window(data, window, options->average, outcome->fitted);
	return g_strdup_printf("a moving %s of %s points", average_names[options->average],
			       kerf_format_count(window).text);
}

static char *smooth_by_kernel(const KerfFitOptions *options, KerfOutcome *outcome, KerfData data)
{
	double bandwidth =
		options->bandwidth > 0
			? options->bandwidth
			: kerf_kernel_choose_bandwidth(data, options->kernel, options->rule);

	kerf_kernel_smooth(data, options->kernel, bandwidth, outcome->fitted);
	return g_strdup_printf("a kernel of bandwidth %s", kerf_format_significant(bandwidth).text);
}

void kerf_fitting_add_smooth(const KerfFitting *fitting, KerfOutcome *outcome)
{
	const KerfFitOptions *options = fitting->options;
	const char *method = kerf_fit_method_names[options->method];
	KerfModelRow row = kerf_model_row(outcome->series->name, method, method);
	KerfData data = kerf_series_get_data(outcome->series);
	g_autofree char *how =
		options->method == KERF_FIT_REGRESSOGRAM ? smooth_by_buckets(fitting, outcome, data)
		: options->method == KERF_FIT_KERNEL     ? smooth_by_kernel(options, outcome, data)
							 : smooth_by_window(options, outcome, data);

	row.r2 = kerf_smooth_get_r2(data, outcome->fitted);
	row.is_best = true;
	row.rank = 1;
	row.x_start = data.at[0].x;
	row.x_end = data.at[data.count - 1].x;
	row.points = data.count;
	kerf_models_add(fitting->models, &row);
	kerf_table_add(fitting->orders, kerf_string(row.name), kerf_string(how),
		       kerf_uint(row.points), kerf_real(row.x_start), kerf_real(row.x_end),
		       kerf_real(row.r2));
	outcome->finding = g_strdup_printf("is smoothed by %s", how);
}
