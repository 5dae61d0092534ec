#include "analysis/fit/cluster.h"

#include "base/error.h"
#include "cli/groups/measurements.h"
#include "cli/groups/reading.h"
#include "cli/groups/result.h"
#include "cli/groups/selection.h"

#define DEFAULT_HEIGHT "10%"

static const char *const strategy_names[] = { "sort-order", "sliding-window", NULL };

static struct {
	int strategy;
	const char *width, *height, *normalized;
} chosen = { .strategy = KERF_CLUSTER_SLIDING_WINDOW };

static const KerfOption options[] = {
	{ "strategy", NULL, "How to number the sorted rows (default: sliding-window)",
	  KERF_CHOICE(&chosen.strategy, strategy_names) },
	{ "window-width", "N",
	  "End a cluster at N rows, or at a share of its name's rows such as 5%",
	  KERF_STRING(&chosen.width) },
	{ "window-height", "H",
	  "End a cluster at a value more than H above its first, or a share above "
	  "(default: " DEFAULT_HEIGHT ", unless a width is given)",
	  KERF_STRING(&chosen.height) },
	{ "normalize", "COLUMN", "Divide COLUMN (default: the cost) by its maximum",
	  KERF_STRING(&chosen.normalized), .implied = "" },
	{ NULL },
};
static const KerfOptionGroup group = { "Clustering", options };

static bool parse_extent(const char *option, const char *text, KerfExtent *extent, GError **error)
{
	*extent = (KerfExtent){ INFINITY, false };
	return !text || kerf_measurements_parse_number(option, text, &extent->amount,
						       &extent->is_share, error);
}

static bool parse_options(KerfClusterOptions *cluster, GError **error)
{
	const char *height = chosen.height ?: chosen.width ? NULL : DEFAULT_HEIGHT;

	*cluster = (KerfClusterOptions){ .strategy = chosen.strategy,
					 .normalized = chosen.normalized };
	if (chosen.strategy == KERF_CLUSTER_SORT_ORDER && (chosen.width || chosen.height))
		return kerf_fail(error, "sort-order has no window" KERF_FIX
					"use --strategy sliding-window");
	return parse_extent("window-width", chosen.width, &cluster->width, error) &&
	       parse_extent("window-height", height, &cluster->height, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) source = NULL, result = NULL;
	KerfClusterOptions cluster;

	if (!parse_options(&cluster, error) ||
	    !(source = kerf_measurements_load(arguments, &cluster.axes, error)))
		return KERF_EXIT_ERROR;
	result = kerf_cluster(source, &cluster, error);
	if (!result) {
		kerf_measurements_blame(arguments, "cluster", error);
		return KERF_EXIT_ERROR;
	}
	return kerf_result_show(result, stdout, error) ? KERF_EXIT_OK : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_cluster = {
	.name = "cluster",
	.summary = "Group a table's rows by their cost",
	.usage = "[OPTION...] [PATH...]",
	.description =
		"Sorts each name's rows by cost, and gives them the column cluster, which counts "
		"from 1. With sort-order that is the row's rank. With sliding-window a new cluster "
		"starts when one is full, or a value lies too far above its first. The table "
		"clusters sums them up.\n\n"
		"PATH is as for kerf fit, which can then take cluster as the size where there is "
		"none.",
	.groups =
		KERF_GROUPS(&kerf_measurement_options, &group, &kerf_selection_options,
			    &kerf_reading_options, &kerf_result_file_options, &kerf_result_options),
	.examples = KERF_EXAMPLES(
		{ "kerf cluster times.csv --y seconds --window-height 25%",
		  "Find groups of like times." },
		{ "kerf cluster memory.perf --strategy sort-order --normalize -o ranked.csv",
		  "Rank Perun's resources, and scale them to the largest." }),
	.operands = { "PATH", 0, KERF_UNLIMITED, .completion = KERF_COMPLETE_PATH },
	.run = run,
};
