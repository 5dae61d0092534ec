#include "bench/bench.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/groups/result.h"
#include "cli/groups/rules.h"

static KerfBenchOptions chosen;
static const char **parameters;

static const KerfOption options[] = {
	{ "param", "NAME=VALUES",
	  "Put each value in place of {NAME}: a list (1,2,4) or a range (1..9, 0..500+100, "
	  "1000..64000*2)",
	  KERF_STRINGS(&parameters) },
	{ "setup", "'CMD'",
	  "Run this once before the runs, or before each value's if it names a parameter",
	  KERF_STRING(&chosen.setup) },
	{ "prepare", "'CMD'", "Run this before each run, outside its time",
	  KERF_STRING(&chosen.prepare) },
	{ NULL },
};
static const KerfOptionGroup group = { "Commands", options };

static bool add_parameter(KerfSweep *sweep, const char *text, GError **error)
{
	g_auto(GStrv) parts = g_strsplit(*text ? text : " ", "=", 2);
	bool is_used = kerf_sweep_is_used_in(parts[0], chosen.setup) ||
		       kerf_sweep_is_used_in(parts[0], chosen.prepare);

	for (const char *const *command = chosen.commands; *command; command++)
		is_used |= kerf_sweep_is_used_in(parts[0], *command);
	if (!parts[1])
		return kerf_fail(
			error, "--param %s has no values" KERF_FIX "write it as in n=1000..64000*2",
			text);
	return kerf_sweep_add(sweep, parts[0], parts[1], error) &&
	       (is_used || kerf_fail(error,
				     "no command uses the parameter %s" KERF_FIX
				     "put {%s} where its value goes",
				     parts[0], parts[0]));
}

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(GPtrArray) sweep = kerf_sweep_new();
	g_autoptr(KerfProfile) profile = NULL;

	chosen.commands = arguments->operands;
	for (const char **text = parameters; text && *text; text++)
		if (!add_parameter(sweep, *text, error))
			return KERF_EXIT_ERROR;
	if (!kerf_rules_get_options(&chosen.measuring, error) ||
	    !kerf_result_check_options(NULL, error))
		return KERF_EXIT_ERROR;
	chosen.sweep = sweep;
	profile = kerf_bench(&chosen, error);
	if (!profile || !kerf_result_show(profile, stdout, error))
		return KERF_EXIT_ERROR;
	return kerf_profile_get_summary(profile, "worse").uint ? KERF_EXIT_CHECK_FAILED
							       : KERF_EXIT_OK;
}

const KerfCommand kerf_command_bench = {
	.name = "bench",
	.summary = "Time a command, or compare several without false alarms",
	.usage = "[OPTION...] 'CMD' ['CMD'...]",
	.description =
		"Measures wall time, CPU time and peak memory. The first command is the baseline: "
		"each round runs all of them in a "
		"random order, and it stops as soon as each verdict is clear, or else after about "
		"10 s. A verdict is worse, better, "
		"same or inconclusive, and worse fails the check. A run that fails is an error.\n\n"
		"Quote each command. It runs without a shell, unless it uses one's syntax.",
	.groups = KERF_GROUPS(&group, &kerf_rules_options, &kerf_result_file_options,
			      &kerf_result_options),
	.examples = KERF_EXAMPLES(
		{ "kerf bench './old input' './new input'", "See whether the new one is faster." },
		{ "kerf bench --param 'n=1000..64000*2' -o sweep.json './app {n}'",
		  "Time it at each size, for kerf fit." }),
	.operands = { "'CMD'", 1, KERF_BENCH_MAX_COMMANDS, KERF_COMPLETE_PATH },
	.has_check = true,
	.refuses_ranks = true,
	.run = run,
};
