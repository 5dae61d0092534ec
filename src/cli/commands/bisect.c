#include "cli/command.h"
#include "cli/groups/result.h"
#include "cli/groups/rules.h"
#include "history/check.h"

static int run(const KerfArguments *arguments, GError **error)
{
	KerfJobOptions jobs = { .jobs = kerf_rules_get_jobs() };
	g_autoptr(KerfProfile) profile = NULL;

	return kerf_rules_get_options(&jobs.measuring, error) &&
			       kerf_result_check_options(NULL, error) &&
			       (profile = kerf_bisect(arguments->operands[0],
						      arguments->operands[1], &jobs, error)) &&
			       kerf_result_show(profile, stdout, error)
		       ? KERF_EXIT_OK
		       : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_bisect = {
	.name = "bisect",
	.summary = "Find the commit that brought a regression",
	.usage = "[OPTION...] GOOD BAD",
	.description = "Checks BAD against GOOD as kerf check does, and then follows the largest "
		       "regression through the commits between them. "
		       "It skips those that do not build or run, and names the functions "
		       "responsible. Your checkout stays as it is.",
	.groups = KERF_GROUPS(&kerf_rules_job_options, &kerf_rules_options,
			      &kerf_result_file_options, &kerf_result_options),
	.examples = KERF_EXAMPLES(
		{ "kerf bisect v1.2 HEAD --job parse", "See which commit slowed that job down." }),
	.operands = { "GOOD BAD", 2, 2 },
	.refuses_ranks = true,
	.run = run,
};
