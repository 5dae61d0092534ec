#include "analysis/diff/diff.h"

#include "base/error.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/heap.h"
#include "cli/groups/latency.h"
#include "cli/groups/reading.h"
#include "cli/groups/result.h"
#include "cli/groups/selection.h"
#include "exchange/load.h"
#include "history/history.h"

/* Wider than for pairs, since the machine has changed between the two. */
#define DEFAULT_THRESHOLD_PCT 5

static const char *threshold;
static double threshold_pct = DEFAULT_THRESHOLD_PCT;

static const KerfOption verdict_options[] = {
	{ "threshold", "PCT",
	  "The least change in repeated runs that matters (default: " G_STRINGIFY(
		  DEFAULT_THRESHOLD_PCT) ")",
	  KERF_STRING(&threshold) },
	{ NULL },
};
static const KerfOptionGroup verdict_group = { "Verdicts", verdict_options };

/* A name that is no file may be the id of a profile in the history. */
static KerfProfile *load(const char *const *paths, const KerfInputOptions *reading,
			 const KerfReportOptions *options, GError **error)
{
	g_autoptr(KerfRepository) repository =
		g_regex_match_simple("^[0-9a-f]{4,16}$", *paths, 0, 0) &&
				!g_file_test(*paths, G_FILE_TEST_EXISTS)
			? kerf_repository_open(NULL)
			: NULL;

	return repository ? kerf_history_show(repository,
					      &(KerfHistoryOptions){ .operands = paths }, error)
			  : kerf_load(paths, reading, options, error);
}

static bool check_operands(const KerfArguments *arguments, GError **error)
{
	if (arguments->operand_count < 2)
		return kerf_fail(error,
				 "there is nothing to compare" KERF_CAUSE
				 "diff needs a baseline and a new result" KERF_FIX
				 "kerf diff OLD NEW" KERF_OR "kerf diff " KERF_DEFAULT_RECORDING
				 ".old " KERF_DEFAULT_RECORDING "   (the last two recordings)");
	return arguments->operand_count - 1 <= KERF_DIFF_MAX_BASELINES ||
	       kerf_fail(error, "too many baselines" KERF_FIX "give %d at most",
			 KERF_DIFF_MAX_BASELINES);
}

static KerfProfile *compare(const KerfArguments *arguments, const KerfInputOptions *reading,
			    const KerfReportOptions *options, GError **error)
{
	g_autoptr(GPtrArray) profiles =
		g_ptr_array_new_with_free_func((GDestroyNotify)kerf_profile_free);
	g_autoptr(GPtrArray) commands = g_ptr_array_new_with_free_func(g_free);
	g_autofree KerfDiffInput *inputs = g_new0(KerfDiffInput, arguments->operand_count);
	KerfProfile *result;

	for (unsigned i = 0; i < arguments->operand_count; i++) {
		const char *paths[] = { arguments->operands[i], NULL };
		KerfProfile *profile = load(paths, reading, options, error);

		if (!profile) {
			if (!strstr((*error)->message, *paths))
				g_prefix_error(error, "%s: ", *paths);
			return NULL;
		}
		g_ptr_array_add(profiles, profile);
		g_ptr_array_add(commands, kerf_report_format_command(paths, options));
		inputs[i] = (KerfDiffInput){
			.path = *paths,
			.profile = profile,
			.report = commands->pdata[i],
			.has_focus = g_file_test(*paths, G_FILE_TEST_IS_DIR) &&
				     !kerf_latency_options_are_set(&options->latency),
		};
	}
	result = kerf_diff_make(inputs, arguments->operand_count, kerf_result_get_tables(),
				threshold_pct, error);
	if (result && kerf_result_is_page() && !kerf_result_get_tables())
		kerf_diff_add_flames(result, inputs, arguments->operand_count);
	return result;
}

static bool diff(const KerfArguments *arguments, bool *is_regression, GError **error)
{
	g_autofree char *repeated = kerf_selection_repeat_options();
	KerfReportOptions options = {
		.repeated = repeated,
		.skips_stacks = (!kerf_result_get_tables() && !kerf_result_is_page()) ||
				!kerf_result_may_show_stacks(),
	};
	g_autoptr(KerfProfile) profile = NULL;
	KerfInputOptions reading;

	if ((threshold && !kerf_parse_percent(threshold, &threshold_pct, error)) ||
	    !check_operands(arguments, error) || !kerf_result_check_options(NULL, error) ||
	    !kerf_selection_get_options(&options, &reading, error))
		return false;
	if (options.latency.slowest)
		return kerf_fail(error, "--slowest lists single transactions, which cannot be "
					"compared" KERF_FIX "use it with kerf report");
	reading.tables = MAX(reading.tables, KERF_TABLES_UNLESS_LOG);
	profile = compare(arguments, &reading, &options, error);
	*is_regression = profile && kerf_profile_get_summary(profile, KERF_DIFF_REGRESSIONS).uint;
	return profile && kerf_result_show(profile, stdout, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	bool is_regression;

	if (!diff(arguments, &is_regression, error))
		return KERF_EXIT_ERROR;
	return is_regression ? KERF_EXIT_CHECK_FAILED : KERF_EXIT_OK;
}

const KerfCommand kerf_command_diff = {
	.name = "diff",
	.summary = "Show what changed between recordings",
	.usage = "[OPTION...] OLD... NEW",
	.description =
		"Sets NEW beside each OLD, table by table, with the largest change in time first. "
		"Each is a recording, a saved profile or anything else that kerf report reads. "
		"Several OLDs are not pooled. A function stays the same if its line, its directory "
		"or its binary's name differs. A selection applies to every input.\n\n"
		"The table comparisons has every metric of every row, for scripts. --table chooses "
		"what to compare, and reaches tables that are otherwise left out, such as callers "
		"and stacks. Single runs carry no interval, so no change in them counts as a "
		"failure.\n\n"
		"Repeated runs, from kerf bench, hyperfine or Google Benchmark or by their id in "
		"kerf history, get verdicts, marked as unpaired. One that is worse fails the "
		"check.\n\n"
		"Where both sides have sizes, as for kerf fit, or Perun's models, the table orders "
		"compares how each name grows. A clear rise in order, such as from linear to "
		"quadratic, is a regression, and fails the check.",
	.groups = KERF_GROUPS(&verdict_group, &kerf_selection_options, &kerf_latency_options,
			      &kerf_heap_wrapper_options, &kerf_heap_exclusion_options,
			      &kerf_reading_options, &kerf_result_file_options,
			      &kerf_result_options, &kerf_debug_file_options),
	.examples = KERF_EXAMPLES(
		{ "kerf diff run.kerf.old run.kerf", "Compare the last two recordings." },
		{ "kerf diff v1.json v2.json run.kerf", "Compare with two saved releases." },
		{ "kerf diff old.kerf new.kerf --since 2s --table segments",
		  "See which step of a transaction changed, after start-up." },
		{ "kerf diff old.kerf new.kerf -o changes.csv", "Save every comparison." }),
	.operands = { "PATH", 0, KERF_UNLIMITED, .completion = KERF_COMPLETE_PATH },
	.has_check = true,
	.run = run,
};
