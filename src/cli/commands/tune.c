#include "base/error.h"
#include "cli/command.h"
#include "cli/groups/result.h"
#include "cli/groups/slurm.h"
#include "cli/groups/variants.h"

static struct {
	KerfTuneOptions tune;
	const char **variants;
} chosen;

static const KerfOption options[] = {
	{ "variant", "'FLAGS'", "Try the command with these flags added (default: a search)",
	  KERF_STRINGS(&chosen.variants) },
	{ "variants", "FILE.csv",
	  "Try each row of a file with the columns flags and, if you like, compiler",
	  KERF_PATH(&chosen.tune.variants_file) },
	{ NULL },
};

static const KerfOptionGroup group = { "Compiling", options };

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_tune_new_profile("tune");
	g_autoptr(GPtrArray) groups = NULL;

	chosen.tune.variants = chosen.variants;
	if (!kerf_variant_options_get(&chosen.tune, error) ||
	    !kerf_slurm_get_options(&chosen.tune.slurm, error))
		return KERF_EXIT_ERROR;
	if (chosen.tune.slurm)
		kerf_array_get_table(profile);
	if (!kerf_result_check_options(profile, error))
		return KERF_EXIT_ERROR;
	groups = kerf_operands_list_groups(arguments->operands, error);
	if (!groups || !kerf_tune(groups, &chosen.tune, profile, error) ||
	    !kerf_result_show(profile, stdout, error) || !kerf_slurm_check_tasks(profile, error))
		return KERF_EXIT_ERROR;
	return json_object_array_length(json_object_object_get(profile->meta, "winners"))
		       ? KERF_EXIT_OK
		       : KERF_EXIT_CHECK_FAILED;
}

const KerfCommand kerf_command_tune = {
	.name = "tune",
	.summary = "Find the compiler and flags that make a captured call fastest",
	.usage = "[OPTION...] NAME.codelet\n[OPTION...] DIR",
	.description =
		"Compiles the function's source file in many ways, links each result against the "
		"captured "
		"process, verifies it and times it in turns with the original. A variant that "
		"fails to "
		"compile, crashes, hangs or gives other results gets a reason, and never wins. For "
		"a folder "
		"from kerf extract it picks the best for each region, and predicts the program's "
		"gain.\n\n"
		"Nothing is written among your sources. After Ctrl-C, the same command resumes.",
	.groups = KERF_GROUPS(&kerf_compile_options, &kerf_build_options, &group,
			      &kerf_warmup_options, &kerf_slurm_options, &kerf_result_file_options,
			      &kerf_result_options),
	.examples = KERF_EXAMPLES({ "kerf tune -o tuned.json relax.codelet",
				    "Search, and save the result for kerf hybrid." },
				  { "kerf tune --variant '-O3' --variant '-O3 -ffast-math' "
				    "--float-tolerance 1e-9 relax.codelet",
				    "Try two sets of flags." },
				  { "kerf tune --slurm --sbatch-option=--exclusive codelets",
				    "Tune each region on a cluster's nodes." }),
	.operands = { "NAME.codelet", 1, KERF_UNLIMITED, KERF_COMPLETE_DIRECTORY },
	.has_check = true,
	.refuses_ranks = true,
	.run = run,
};
