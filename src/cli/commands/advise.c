#include "advise/advise.h"
#include "base/error.h"
#include "base/time.h"
#include "binary/site.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/result.h"
#include "cli/groups/server.h"
#include "cli/groups/variants.h"
#include "cli/message.h"

#define DEFAULT_DIR "kerf-advice"
#define DEFAULT_BUDGET_SECONDS 120
#define LEAST_BUDGET_SECONDS 2

static KerfAdviseOptions chosen = { .dir = DEFAULT_DIR,
				    .budget_ns = DEFAULT_BUDGET_SECONDS * KERF_NS_PER_SECOND };

static const KerfOption options[] = {
	{ "progress", "SITE",
	  "Count each call of SITE as a unit of work done (default: Kerf chooses)",
	  KERF_STRING(&chosen.progress) },
	{ "budget", "T",
	  "Take at most T in all (default: " G_STRINGIFY(DEFAULT_BUDGET_SECONDS) " s)",
	  KERF_DURATION(&chosen.budget_ns) },
	{ "dir", "DIR", "Keep the recordings and codelets in DIR (default: " DEFAULT_DIR ")",
	  KERF_DIRECTORY(&chosen.dir) },
	{ NULL },
};

static const KerfOptionGroup group = { "Advising", options };

static bool complete_options(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfSite) site = NULL;
	KerfTuneOptions tune = { 0 };

	if (chosen.budget_ns < LEAST_BUDGET_SECONDS * KERF_NS_PER_SECOND)
		return kerf_fail(error,
				 "--budget leaves no time to run the program several times" KERF_FIX
				 "give it %d s or more; all steps take about 30 runs' time",
				 LEAST_BUDGET_SECONDS);
	if ((chosen.progress && !(site = kerf_site_parse(chosen.progress, error))) ||
	    !kerf_variant_options_get(&tune, error))
		return false;
	chosen.command = arguments->program;
	chosen.compile = tune.compile;
	chosen.build_dir = tune.build_dir;
	chosen.tolerance = tune.tolerance;
	chosen.debug_dirs = kerf_debug_files_get_directories();
	chosen.tell = kerf_print_note;
	chosen.server = kerf_server_get_options(error);
	return chosen.server;
}

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_advise_new_profile();

	return complete_options(arguments, error) && kerf_result_check_options(profile, error) &&
			       kerf_advise(&chosen, profile, error) &&
			       kerf_result_show(profile, stdout, error)
		       ? KERF_EXIT_OK
		       : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_advise = {
	.name = "advise",
	.summary = "Find what to change in a program, and what that gains",
	.usage = "[OPTION...] -- PROGRAM [ARGUMENT...]",
	.description = "Runs the program several times. It samples it, finds by experiment which "
		       "functions matter, captures those, tries compiler flags on them, predicts "
		       "the program's gain and then measures it. The result is a short ranked "
		       "list, which also names what looks hot and is not worth touching.\n\n"
		       "A step that cannot run, for lack of source or of time, is skipped with its "
		       "reason. Nothing is written among your sources.",
	.groups = KERF_GROUPS(&group, &kerf_compile_options, &kerf_build_options,
			      &kerf_server_options, &kerf_result_file_options, &kerf_result_options,
			      &kerf_debug_file_options),
	.examples =
		KERF_EXAMPLES({ "kerf advise -- ./app input.txt", "Get a ranked list of changes." },
			      { "kerf advise --progress send_reply --budget 5m --open -- ./app",
				"Take longer, and see the result in a browser." }),
	.runs_program = true,
	.refuses_ranks = true,
	.run = run,
};
