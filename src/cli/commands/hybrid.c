#include "tune/hybrid.h"
#include "base/time.h"
#include "cli/command.h"
#include "cli/groups/result.h"

#define DEFAULT_PAIRS 20
#define DEFAULT_BUDGET_SECONDS 30

static struct {
	KerfHybridOptions hybrid;
	int64_t pairs;
} chosen = { .hybrid.budget_ns = DEFAULT_BUDGET_SECONDS * KERF_NS_PER_SECOND,
	     .pairs = DEFAULT_PAIRS };

static const KerfOption options[] = {
	{ "runs", "N", "Run at most N pairs (default: " G_STRINGIFY(DEFAULT_PAIRS) ")",
	  KERF_INTEGER(&chosen.pairs, 1, 100000) },
	{ "budget", "T",
	  "After three pairs, start no more once T is over (default: " G_STRINGIFY(
		  DEFAULT_BUDGET_SECONDS) " s)",
	  KERF_DURATION(&chosen.hybrid.budget_ns) },
	{ "show-output", NULL, "Show what the program prints, even if it does not fail",
	  KERF_FLAG(&chosen.hybrid.shows_output) },
	{ NULL },
};

static const KerfOptionGroup group = { "Running", options };

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_hybrid_new_profile();

	chosen.hybrid.tuned = arguments->operands[0];
	chosen.hybrid.command = arguments->program;
	chosen.hybrid.most_pairs = chosen.pairs;
	if (!kerf_result_check_options(profile, error) ||
	    !kerf_hybrid(&chosen.hybrid, profile, error) ||
	    !kerf_result_show(profile, stdout, error))
		return KERF_EXIT_ERROR;
	return kerf_profile_get_summary(profile, "has_failed").uint ? KERF_EXIT_CHECK_FAILED
								    : KERF_EXIT_OK;
}

const KerfCommand kerf_command_hybrid = {
	.name = "hybrid",
	.summary = "Measure what tuned variants gain in the real program",
	.usage = "[OPTION...] TUNED.json -- PROGRAM [ARGUMENT...]",
	.description =
		"Links the winners of kerf tune into the program as it starts, and runs it in "
		"pairs with "
		"the plain program. It gives the measured gain beside the predicted one, and says "
		"how to "
		"make the change in your build. No file of the program changes.\n\n"
		"It runs the compile commands in TUNED.json, so use only a file that you trust.",
	.groups = KERF_GROUPS(&group, &kerf_result_file_options, &kerf_result_options),
	.examples = KERF_EXAMPLES({ "kerf hybrid tuned.json -- ./solver input.dat",
				    "See whether the gain is real." }),
	.operands = { "TUNED.json", 1, 1, KERF_COMPLETE_PATH },
	.runs_program = true,
	.has_check = true,
	.refuses_ranks = true,
	.run = run,
};
