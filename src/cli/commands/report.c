#include <signal.h>

#include "analysis/causal/narrow.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/expect.h"
#include "cli/groups/heap.h"
#include "cli/groups/latency.h"
#include "cli/groups/reading.h"
#include "cli/groups/result.h"
#include "cli/groups/selection.h"
#include "exchange/load.h"

static KerfReportOptions chosen;
static KerfNarrowing narrowing;

static const KerfOption options[] = {
	{ "events", NULL, "List every event in time order, instead of summing them",
	  KERF_FLAG(&chosen.lists_events) },
	{ "name", "GLOB", "With --events, only those with this name or function",
	  KERF_STRINGS(&chosen.names) },
	{ "function", "SITE", "Only these functions, with their callers and callees",
	  KERF_STRING(&chosen.function) },
	{ NULL },
};
static const KerfOptionGroup group = { "Selection", options };

static const KerfOption causal_options[] = {
	{ "target", "SITE", "Only the curves of these targets", KERF_STRINGS(&narrowing.targets) },
	{ "point", "NAME", "Only those at this progress point", KERF_STRING(&narrowing.point) },
	{ "min-points", "N", "Only those with N or more speed-ups, counting 0",
	  KERF_INTEGER(&narrowing.min_points, 1, G_MAXINT32) },
	{ NULL },
};
static const KerfOptionGroup causal_group = { "Causal profiles", causal_options };

static bool load(const char *const *paths, KerfProfile **profile, GError **error)
{
	g_autofree char *repeated = kerf_selection_repeat_options();
	KerfInputOptions reading;

	if (chosen.names && !chosen.lists_events)
		return kerf_fail(error, "--name selects events to list" KERF_FIX
					"add --events" KERF_OR "use --function");
	if (chosen.function && chosen.lists_events)
		return kerf_fail(error, "--function selects rows of a summary, not events" KERF_FIX
					"use --name");
	if (!kerf_result_check_options(NULL, error) || !kerf_expect_check_options(error) ||
	    !kerf_selection_get_options(&chosen, &reading, error))
		return false;
	if ((chosen.function || chosen.lists_events) &&
	    kerf_latency_options_are_set(&chosen.latency))
		return kerf_fail(error,
				 "%s does not report on transactions" KERF_FIX
				 "leave out either it or the options that select them",
				 chosen.function ? "--function" : "--events");
	/* A reader such as head may stop early, even if the shell ignores that. */
	if (chosen.lists_events)
		signal(SIGPIPE, SIG_DFL);
	chosen.repeated = repeated;
	chosen.skips_stacks = !kerf_result_may_show_stacks();
	*profile = kerf_load(paths, &reading, &chosen, error);
	return *profile && kerf_curves_narrow(*profile, &narrowing, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	static const char *const default_paths[] = { KERF_DEFAULT_RECORDING, NULL };
	g_autoptr(KerfProfile) profile = NULL;

	return load(arguments->operand_count ? arguments->operands : default_paths, &profile, error)
		       ? kerf_expect_show(profile, stdout, error)
		       : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_report = {
	.name = "report",
	.summary = "Show where the time went in a recording",
	.usage = "[OPTION...] [PATH...]",
	.description =
		"Reads the recording PATH (default: " KERF_DEFAULT_RECORDING "), pools several, or "
		"shows a profile that was saved as JSON. PATH may also be a CTF trace or an event "
		"log, as for kerf import; those give the table events. Causal profiles, "
		"such as those of Coz and Omnitrace, give targets, curves, points and "
		"experiments.\n\n"
		"Samples give the tables functions, lines and stacks. Traced calls give calls and "
		"sizes. Both give threads, callers and callees. Probes give probes, and "
		"transactions "
		"give transactions, tail, latency, routes, segments, slowest and timelines. A heap "
		"profile gives heap, heap_stacks, heap_sizes and heap_over_time. Text "
		"shows the main tables, --table picks others, and JSON holds them all.",
	.groups =
		KERF_GROUPS(&group, &kerf_selection_options, &kerf_latency_options,
			    &kerf_heap_wrapper_options, &kerf_heap_exclusion_options, &causal_group,
			    &kerf_expect_options, &kerf_reading_options, &kerf_result_file_options,
			    &kerf_result_options, &kerf_debug_file_options),
	.examples = KERF_EXAMPLES(
		{ "kerf report --table lines", "See the hottest source lines." },
		{ "kerf report --function parse", "See who calls parse, and what it calls." },
		{ "kerf report --thread 'worker*' --since 2s",
		  "Leave out start-up and other threads." },
		{ "kerf report --events --name 'parse*' --until 10ms", "See what happened first." },
		{ "kerf report --tail 99.9 --slowest 3",
		  "See why the slowest transactions were slow." },
		{ "kerf report profile.coz --min-points 5 --expect "
		  "'target=parse.c:120;gain=35..45'",
		  "Check a causal prediction." },
		{ "kerf report run.kerf -o run.json", "Save every table for a script." }),
	.operands = { "PATH", 0, KERF_UNLIMITED, .completion = KERF_COMPLETE_PATH },
	.has_check = true,
	.run = run,
};
