#include "analysis/fit/fit.h"

#include "base/error.h"
#include "base/text.h"
#include "cli/groups/measurements.h"
#include "cli/groups/reading.h"
#include "cli/groups/result.h"
#include "cli/groups/selection.h"
#include "stats/growth/pieces.h"

#define MAX_POINTS_IN_WINDOW 10000
#define MAX_BUCKETS 1000000

static const char *const average_names[] = { "mean", "median", "exponential", NULL };
static const char *const kernel_names[] = { "gaussian", "epanechnikov", "tricube", NULL };
static const char *const rule_names[] = { "cv", "scott", "silverman", NULL };

static struct {
	const char *x, *method, *bandwidth;
	const char **models, **sizes;
	int average, kernel;
	int64_t intervals, buckets, window;
	bool has_average, has_kernel;
} chosen;

static const KerfOption data_options[] = {
	{ "x", "COLUMN",
	  "The size (default: size, structure-unit-size, a parameter or the evident one)",
	  KERF_STRING(&chosen.x) },
	{ NULL },
};
static const KerfOptionGroup data_group = { "Data", data_options };

static const KerfOption options[] = {
	{ "method", "NAME",
	  "One of full (the default), interval, bisection, regressogram, moving-average and kernel",
	  KERF_STRING(&chosen.method), .choices = kerf_fit_method_names },
	{ "predict", "X", "Give the cost at the size X, with an interval",
	  KERF_STRINGS(&chosen.sizes) },
	{ "model", "NAME", "Try only this model", KERF_STRINGS(&chosen.models),
	  .choices = kerf_model_names },
	{ "intervals", "N", "For interval: cut the sizes into N ranges (default: 3)",
	  KERF_INTEGER(&chosen.intervals, 1, KERF_MAX_PIECES) },
	{ "buckets", "N", "For regressogram: use N equally wide buckets",
	  KERF_INTEGER(&chosen.buckets, 1, MAX_BUCKETS) },
	{ "window", "N", "For moving-average: average N points",
	  KERF_INTEGER(&chosen.window, 1, MAX_POINTS_IN_WINDOW) },
	{ "statistic", NULL, "For regressogram and moving-average: the average (default: mean)",
	  KERF_CHOICE(&chosen.average, average_names), .given = &chosen.has_average },
	{ "kernel", NULL, "For kernel: its shape (default: gaussian)",
	  KERF_CHOICE(&chosen.kernel, kernel_names), .given = &chosen.has_kernel },
	{ "bandwidth", "H",
	  "For kernel: a width in x, a rule (scott or silverman), or cv to cross-validate (the "
	  "default)",
	  KERF_STRING(&chosen.bandwidth), .choices = rule_names },
	{ NULL },
};
static const KerfOptionGroup group = { "Fitting", options };

static bool choose(const char *option, const char *const *words, const char *text, int *index,
		   GError **error)
{
	return kerf_option_set(&(KerfOption){ option, KERF_CHOICE(index, words) }, text, error);
}

/* It also takes Perun's spellings, and the words that one would say. */
static bool parse_method(KerfFitMethod *method, GError **error)
{
	g_autofree char *name = g_strdelimit(g_strdup(chosen.method ?: "full"), "_", '-');
	const char *known = g_str_equal(name, "whole")               ? "full"
			    : g_str_equal(name, "kernel-regression") ? "kernel"
								     : name;
	int index = 0;

	if (!choose("method", kerf_fit_method_names, known, &index, error))
		return false;
	*method = index;
	return true;
}

static bool check_method(KerfFitMethod method, GError **error)
{
	bool has_models = method < KERF_FIT_REGRESSOGRAM, moves = method == KERF_FIT_MOVING_AVERAGE;
	const struct {
		bool is_given, applies;
		const char *option, *methods;
	} needs[] = {
		{ chosen.sizes, has_models, "predict", "full, interval or bisection" },
		{ chosen.models, has_models, "model", "full, interval or bisection" },
		{ chosen.intervals, method == KERF_FIT_INTERVAL, "intervals", "interval" },
		{ chosen.buckets, method == KERF_FIT_REGRESSOGRAM, "buckets", "regressogram" },
		{ chosen.window, moves, "window", "moving-average" },
		{ chosen.average == KERF_AVERAGE_EXPONENTIAL, moves, "statistic exponential",
		  "moving-average" },
		{ chosen.has_average, moves || method == KERF_FIT_REGRESSOGRAM, "statistic",
		  "regressogram or moving-average" },
		{ chosen.has_kernel, method == KERF_FIT_KERNEL, "kernel", "kernel" },
		{ chosen.bandwidth, method == KERF_FIT_KERNEL, "bandwidth", "kernel" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(needs); i++)
		if (needs[i].is_given && !needs[i].applies)
			return kerf_fail(error,
					 "--%s does not apply to the method %s" KERF_FIX
					 "use it with --method %s",
					 needs[i].option, kerf_fit_method_names[method],
					 needs[i].methods);
	return true;
}

static bool parse_bandwidth(KerfFitOptions *fit, GError **error)
{
	const char *text = chosen.bandwidth ?: *rule_names;
	int rule = 0;

	if (g_ascii_isalpha(*text)) {
		bool is_known = choose("bandwidth", rule_names, text, &rule, error);

		fit->rule = rule;
		return is_known;
	}
	return kerf_measurements_parse_number("bandwidth", text, &fit->bandwidth, NULL, error) &&
	       (fit->bandwidth > 0 ||
		kerf_fail(error, "--bandwidth is 0" KERF_FIX "give a width above that"));
}

static bool parse_options(KerfFitOptions *fit, GArray *sizes, GError **error)
{
	for (const char **name = chosen.models; name && *name; name++) {
		int model = 0;

		if (!choose("model", kerf_model_names, *name, &model, error))
			return false;
		fit->models |= 1u << model;
	}
	for (const char **text = chosen.sizes; text && *text; text++) {
		double size;

		if (!kerf_measurements_parse_number("predict", *text, &size, NULL, error))
			return false;
		g_array_append_val(sizes, size);
	}
	fit->sizes = (const double *)sizes->data;
	fit->n_sizes = sizes->len;
	return parse_method(&fit->method, error) && check_method(fit->method, error) &&
	       parse_bandwidth(fit, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	KerfFitOptions fit = { .axes.x = chosen.x,
			       .intervals = chosen.intervals,
			       .buckets = chosen.buckets,
			       .window = chosen.window,
			       .average = chosen.average,
			       .kernel = chosen.kernel };
	g_autoptr(GArray) sizes = g_array_new(FALSE, FALSE, sizeof(double));
	g_autoptr(KerfProfile) source = NULL, result = NULL;

	if (!parse_options(&fit, sizes, error) ||
	    !(source = kerf_measurements_load(arguments, &fit.axes, error)))
		return KERF_EXIT_ERROR;
	result = kerf_fit(source, &fit, error);
	if (!result) {
		kerf_measurements_blame(arguments, "fit", error);
		return KERF_EXIT_ERROR;
	}
	if (fit.method < KERF_FIT_REGRESSOGRAM && !kerf_result_get_tables() &&
	    !kerf_result_has_file()) {
		g_autofree char *words =
			kerf_text_join_quoted((const char *const *)arguments->words);

		kerf_profile_set_next(
			result, "kerf fit --table models%s%s   (how well does each fit?%s)",
			*words ? " " : "", words, fit.n_sizes ? "" : " --predict X extrapolates");
	}
	return kerf_result_show(result, stdout, error) ? KERF_EXIT_OK : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_fit = {
	.name = "fit",
	.summary = "Find how a cost grows with a size",
	.usage = "[OPTION...] [PATH...]",
	.description =
		"Fits seven models to each name's points: constant, logarithmic, linear, "
		"linearithmic, quadratic, power and exponential. It names the best, says when the "
		"data cannot tell it from another, and draws it.\n\n"
		"PATH (default: " KERF_DEFAULT_RECORDING ") is a recording made with --trace "
		"SITE@argN, a profile, one of Perun's .perf files, or CSV with a header; - is "
		"standard input. Several are pooled.\n\n"
		"The methods interval and bisection fit ranges of sizes apart. The regressogram, "
		"moving averages and kernel regression smooth the points and assume no model.",
	.groups =
		KERF_GROUPS(&data_group, &kerf_measurement_options, &group, &kerf_selection_options,
			    &kerf_reading_options, &kerf_result_file_options, &kerf_result_options),
	.examples = KERF_EXAMPLES({ "kerf fit run.kerf --predict 1e6",
				    "See how each function grows, and what a million would cost." },
				  { "kerf fit times.csv --x rows --y seconds --by engine",
				    "Fit your own measurements." },
				  { "kerf fit run.kerf --method bisection",
				    "Find the size at which the growth changes." }),
	.operands = { "PATH", 0, KERF_UNLIMITED, .completion = KERF_COMPLETE_PATH },
	.run = run,
};
