#include "history/history.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/groups/result.h"
#include "cli/groups/rules.h"
#include "cli/groups/slurm.h"

static KerfHistoryOptions chosen;

static const KerfOption options[] = {
	{ "commit", "REV", "For add: the commit that was measured (default: HEAD)",
	  KERF_STRING(&chosen.commit) },
	{ "force", NULL,
	  "Add a profile from another commit, or run commits that are stored already",
	  KERF_FLAG(&chosen.is_forced) },
	{ NULL },
};
static const KerfOptionGroup group = { "Storing", options };

static const KerfOption slurm_options[] = {
	{ "baseline", "REV",
	  "The commit that each task measures beside its own (default: that of the last such run, "
	  "or else the newest)",
	  KERF_STRING(&chosen.baseline) },
	{ NULL },
};
static const KerfOptionGroup slurm_group = { "Slurm", slurm_options };

static const char *const names[] = { "init", "run",  "add",  "rm", "status",
				     "log",  "show", "sync", NULL };
static const struct {
	KerfHistoryAction *act;
	const char *operand;
	unsigned least, most;
} actions[] = {
	{ kerf_history_init, "", 0, 0 },
	{ kerf_history_run, " [REVS]", 0, 1 },
	{ kerf_history_add, " PATH...", 1, KERF_UNLIMITED },
	{ kerf_history_remove, " ID...", 1, KERF_UNLIMITED },
	{ kerf_history_status, "", 0, 0 },
	{ kerf_history_log, " [REVS]", 0, 1 },
	{ kerf_history_show, " ID", 1, 1 },
	{ kerf_history_sync, " [REMOTE]", 0, 1 },
};

static bool act(const KerfArguments *arguments, GError **error)
{
	unsigned count = arguments->operand_count - 1;
	g_autoptr(KerfRepository) repository = NULL;
	g_autoptr(KerfProfile) profile = NULL;
	size_t index = 0;

	while (!g_str_equal(names[index], arguments->operands[0]))
		index++;
	if (count < actions[index].least || count > actions[index].most)
		return kerf_fail(error, "too %s arguments" KERF_FIX "kerf history %s%s",
				 count < actions[index].least ? "few" : "many", names[index],
				 actions[index].operand);
	if (chosen.commit && actions[index].act != kerf_history_add)
		return kerf_fail(error, "--commit is for kerf history add" KERF_FIX "leave it out");
	if (!kerf_slurm_get_options(&chosen.slurm, error))
		return false;
	if (chosen.slurm && actions[index].act != kerf_history_run)
		return kerf_fail(error, "--slurm is for kerf history run" KERF_FIX "leave it out");
	if (chosen.baseline && !chosen.slurm)
		return kerf_fail(error, "--baseline is for Slurm" KERF_FIX "add --slurm");
	chosen.operands = arguments->operands + 1;
	chosen.jobs.jobs = kerf_rules_get_jobs();
	if (actions[index].act == kerf_history_add && chosen.jobs.jobs && chosen.jobs.jobs[1])
		return kerf_fail(error, "a profile belongs to one job" KERF_FIX "give --job once");
	return kerf_rules_get_options(&chosen.jobs.measuring, error) &&
	       kerf_result_check_options(NULL, error) &&
	       (repository = kerf_repository_open(error)) &&
	       (profile = actions[index].act(repository, &chosen, error)) &&
	       kerf_result_show(profile, stdout, error) && kerf_slurm_check_tasks(profile, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	return act(arguments, error) ? KERF_EXIT_OK : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_history = {
	.name = "history",
	.summary = "Keep results in git, and see how they change",
	.usage = "init | run | add | rm | status | log | show | sync\n[OPTION...] run "
		 "[REVS]\n[OPTION...] add PATH...\n[OPTION...] log "
		 "[REVS]\nshow ID | rm ID... | sync [REMOTE]",
	.description = "Stores profiles under refs/kerf/, so it needs no server.\n\n"
		       "  init     writes a commented kerf.ini\n"
		       "  run      measures its jobs at a commit, or at each of OLD..NEW\n"
		       "  add      stores any profile or recording; --job names its series\n"
		       "  status   lists what is stored\n"
		       "  log      shows trends, change points and drift\n"
		       "  show     shows a stored profile\n"
		       "  rm       removes it\n"
		       "  sync     fetches, merges and pushes (default: origin)\n\n"
		       "Series are kept apart by machine and settings. KERF_MACHINE gives this "
		       "machine a name of your choice.",
	.groups = KERF_GROUPS(&group, &kerf_rules_job_options, &kerf_rules_options,
			      &kerf_slurm_options, &slurm_group, &kerf_result_file_options,
			      &kerf_result_options),
	.examples = KERF_EXAMPLES(
		{ "kerf history run HEAD~20..HEAD", "Measure the last twenty commits." },
		{ "kerf history add hyperfine.json", "Give another tool's results a history." },
		{ "kerf history log --job parse", "See when it changed." }),
	.operands = { "ACTION", 1, KERF_UNLIMITED, KERF_COMPLETE_PATH, names },
	.refuses_ranks = true,
	.run = run,
};
