#include <unistd.h>

#include "base/error.h"
#include "base/units.h"
#include "binary/site.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/result.h"
#include "cli/groups/server.h"
#include "cli/message.h"
#include "codelet/capture/capture.h"
#include "extract/extract.h"
#include "extract/report.h"

#define DEFAULT_OUTPUT "codelets"
#define DEFAULT_COVERAGE_PCT 80

static const char *const goal_names[] = { "coverage", "cost", NULL };

static struct {
	KerfExtractOptions extract;
	const char **regions;
	int goal;
	const char *max_error, *least_coverage;
} chosen = { .extract.output = DEFAULT_OUTPUT };

static const KerfOption options[] = {
	{ "output", "DIR", "Write the codelets to DIR (default: " DEFAULT_OUTPUT ")",
	  KERF_PATH(&chosen.extract.output), .letter = 'o' },
	{ "region", "SITE", "Take these functions as the regions, instead of finding them",
	  KERF_STRINGS(&chosen.regions) },
	{ "max-error", "PCT",
	  "A region matches if its replays predict its time within PCT (default: " G_STRINGIFY(
		  KERF_MATCH_ERROR_PCT) ")",
	  KERF_STRING(&chosen.max_error) },
	{ "select", NULL,
	  "Select the matching regions that cover the most, or the cheapest that cover enough "
	  "(default: coverage)",
	  KERF_CHOICE(&chosen.goal, goal_names) },
	{ "min-coverage", "PCT",
	  "What is enough, for --select cost (default: " G_STRINGIFY(DEFAULT_COVERAGE_PCT) ")",
	  KERF_STRING(&chosen.least_coverage) },
	{ "timeout", "T",
	  "Give a call up once it has kept the other threads stopped for T (default: " G_STRINGIFY(
		  KERF_CAPTURE_TIMEOUT_SECONDS) " s)",
	  KERF_DURATION(&chosen.extract.timeout_ns) },
	{ NULL },
};

static const KerfOptionGroup group = { "Extracting", options };

static void tell(const char *step)
{
	if (isatty(STDERR_FILENO))
		kerf_print_note(step);
}

static bool parse_percent(const char *option, const char *text, double usual, double *pct,
			  GError **error)
{
	*pct = usual;
	return !text || (kerf_parse_percent(text, pct, NULL) && *pct <= 100) ||
	       kerf_fail(error,
			 "invalid %s \"%s\"" KERF_FIX "give a per cent from 0 to 100, as in %s %g",
			 option, text, option, usual);
}

static bool complete_options(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) blank = kerf_regions_new_profile();
	KerfExtractOptions *extract = &chosen.extract;

	for (const char **text = chosen.regions; text && *text; text++) {
		g_autoptr(KerfSite) site = kerf_site_parse(*text, error);

		if (!site)
			return false;
	}
	if (chosen.least_coverage && !chosen.goal)
		return kerf_fail(error, "--min-coverage is for --select cost" KERF_FIX
					"add that, or leave it out");
	extract->command = arguments->program;
	extract->regions = chosen.regions;
	extract->selects_by_cost = chosen.goal;
	extract->debug_dirs = kerf_debug_files_get_directories();
	extract->tell = tell;
	extract->server = kerf_server_get_options(error);
	return extract->server &&
	       parse_percent("--max-error", chosen.max_error, KERF_MATCH_ERROR_PCT,
			     &extract->max_error_pct, error) &&
	       parse_percent("--min-coverage", chosen.least_coverage, DEFAULT_COVERAGE_PCT,
			     &extract->least_coverage_pct, error) &&
	       kerf_result_check_options(blank, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) profile =
		complete_options(arguments, error) ? kerf_extract(&chosen.extract, error) : NULL;

	return profile && kerf_result_show(profile, stdout, error) ? KERF_EXIT_OK : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_extract = {
	.name = "extract",
	.summary = "Cut a program down to a few calls that predict its time",
	.usage = "[OPTION...] -- PROGRAM [ARGUMENT...]",
	.description = "Finds the program's hot functions, groups their calls by time, and "
		       "captures one call of "
		       "each group. A function whose replays predict its total time matches. Kerf "
		       "selects among "
		       "those, and kerf replay DIR then predicts the program's time from them.\n\n"
		       "It runs the program several times, with its output hidden. If it is "
		       "interrupted, the "
		       "same command resumes.",
	.groups = KERF_GROUPS(&group, &kerf_server_options, &kerf_result_options,
			      &kerf_debug_file_options),
	.examples = KERF_EXAMPLES(
		{ "kerf extract -- ./solver input.dat",
		  "Find the codelets that stand for this run." },
		{ "kerf extract --select cost --min-coverage 70 -- ./solver input.dat",
		  "Find the quickest to replay that cover 70% of it." }),
	.runs_program = true,
	.refuses_ranks = true,
	.run = run,
};
