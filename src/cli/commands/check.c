#include "history/check.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/groups/result.h"
#include "cli/groups/rules.h"

static const char *fail_on = "worse";

static const KerfOption options[] = {
	{ "fail-on", "VERDICTS",
	  "Which of worse, inconclusive, better, same and new fail the check (default: worse)",
	  KERF_STRING(&fail_on) },
	{ NULL },
};
static const KerfOptionGroup group = { "Measuring", options };

static int run(const KerfArguments *arguments, GError **error)
{
	g_auto(GStrv) verdicts = g_strsplit(fail_on, ",", -1);
	KerfJobOptions jobs = { .jobs = kerf_rules_get_jobs() };
	g_autoptr(KerfProfile) profile = NULL;
	int status = KERF_EXIT_OK;

	for (char **verdict = verdicts; *verdict; verdict++)
		if (!g_strv_contains(kerf_verdict_names, g_strstrip(*verdict)))
			return kerf_fail(error,
					 "--fail-on: there is no verdict \"%s\"" KERF_FIX
					 "write it as in worse,inconclusive",
					 *verdict);
	if (!kerf_rules_get_options(&jobs.measuring, error) ||
	    !kerf_result_check_options(NULL, error) ||
	    !(profile = kerf_check(arguments->operands[0],
				   arguments->operand_count > 1 ? arguments->operands[1] : NULL,
				   &jobs, error)) ||
	    !kerf_result_show(profile, stdout, error))
		return KERF_EXIT_ERROR;
	for (char **verdict = verdicts; *verdict; verdict++)
		status = kerf_profile_get_summary(profile, *verdict).uint ? KERF_EXIT_CHECK_FAILED
									  : status;
	return status;
}

const KerfCommand kerf_command_check = {
	.name = "check",
	.summary = "Check a change for regressions, and name the function",
	.usage = "[OPTION...] [BASE [TARGET]]\n[OPTION...] BASE...TARGET",
	.description =
		"Builds two versions away from your checkout, and runs the jobs of TARGET's "
		"kerf.ini on both, in random pairs. "
		"If one is worse in time, memory, latency or order of growth, it profiles both and "
		"names the functions responsible.\n\n"
		"By default it compares HEAD with the work tree if tracked files have changed, and "
		"else HEAD~1 with HEAD. "
		"BASE...TARGET starts from their merge base. kerf history init writes a kerf.ini.",
	.groups = KERF_GROUPS(&kerf_rules_job_options, &group, &kerf_rules_options,
			      &kerf_result_file_options, &kerf_result_options),
	.examples = KERF_EXAMPLES({ "kerf check", "See whether your edits slow anything down." },
				  { "kerf check origin/main...HEAD --format markdown",
				    "Gate a pull request, and write its comment." }),
	.operands = { "BASE", 0, 2 },
	.has_check = true,
	.refuses_ranks = true,
	.run = run,
};
