#include "cli/groups/slurm.h"

#include "base/error.h"
#include "cli/message.h"
#include "target/run/process.h"

static struct {
	bool is_used;
	const char **sbatch_options;
	const char *dir;
} chosen;

static const KerfOption options[] = {
	{ "slurm", NULL, "Spread the work as a Slurm job array, and wait for it",
	  KERF_FLAG(&chosen.is_used) },
	{ "sbatch-option", "OPTION", "Pass one word to sbatch, such as --partition=fast",
	  KERF_STRINGS(&chosen.sbatch_options) },
	{ "slurm-dir", "DIR", "Keep the tasks' files in DIR, which the nodes share (default: .)",
	  KERF_DIRECTORY(&chosen.dir) },
	{ NULL },
};

const KerfOptionGroup kerf_slurm_options = { "Slurm", options };

static bool check_sbatch_option(const char *word, GError **error)
{
	if (*word != '-')
		return kerf_fail(error,
				 "--sbatch-option \"%s\" is not an option" KERF_FIX
				 "give each as one word, as in --sbatch-option=--partition=fast",
				 word);
	if (g_regex_match_simple("^(-[aW]|--(array|wrap|wait|test-only)(=|$))", word, 0, 0))
		return kerf_fail(error,
				 "--sbatch-option cannot be %s" KERF_CAUSE
				 "Kerf makes the array itself, and waits for it" KERF_FIX
				 "leave it out",
				 word);
	return true;
}

bool kerf_slurm_get_options(const KerfSlurmOptions **slurm, GError **error)
{
	static KerfSlurmOptions given;

	given = (KerfSlurmOptions){ chosen.sbatch_options, chosen.dir ?: ".",
				    kerf_process_count_interruptions, kerf_print_note };
	*slurm = chosen.is_used ? &given : NULL;
	if (!chosen.is_used && (chosen.sbatch_options || chosen.dir))
		return kerf_fail(error, "--%s is for Slurm" KERF_FIX "add --slurm",
				 chosen.dir ? "slurm-dir" : "sbatch-option");
	for (const char **word = chosen.sbatch_options; word && *word; word++)
		if (!check_sbatch_option(*word, error))
			return false;
	return true;
}

bool kerf_slurm_check_tasks(const KerfProfile *profile, GError **error)
{
	unsigned failed = kerf_profile_get_summary(profile, "failed_tasks").uint;

	return !failed || kerf_fail(error,
				    "%u Slurm %s failed" KERF_FIX
				    "mend what the notes tell of, and run the same command again",
				    failed, failed == 1 ? "task" : "tasks");
}
