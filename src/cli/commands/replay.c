#include "base/error.h"
#include "cli/command.h"
#include "cli/groups/result.h"
#include "cli/groups/variants.h"
#include "codelet/report.h"
#include "extract/extract.h"
#include "target/affinity.h"
#include "target/perf/counters.h"
#include "target/run/process.h"

static struct {
	KerfReplayOptions replay;
	int64_t repeat;
	int64_t threads;
	const char *counters, *cpus;
} chosen;

static const KerfOption options[] = {
	{ "repeat", "N", "Time N repetitions, in up to six processes",
	  KERF_INTEGER(&chosen.repeat, 1, KERF_MAX_REPETITIONS) },
	{ "budget", "T", "Or as many as fit in T", KERF_DURATION(&chosen.replay.budget_ns) },
	{ "counters", "LIST", "Count these events too, such as cycles,instructions,page-faults",
	  KERF_STRING(&chosen.counters) },
	{ "threads", "N", "Run an OpenMP region on N threads (default: as in the program)",
	  KERF_INTEGER(&chosen.threads, 1, KERF_MAX_TEAM) },
	{ "affinity", "LIST", "Pin those to these CPUs in turn, such as 0,2,4-7",
	  KERF_STRING(&chosen.cpus) },
	{ NULL },
};

static const KerfOptionGroup group = { "Replaying", options };

static KerfProfile *replay_edit(const char *const *operands, KerfTuneOptions *edit, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_tune_new_profile("replay");
	g_autoptr(GPtrArray) groups = NULL;

	edit->is_edit = true;
	if (chosen.counters) {
		(void)kerf_fail(error, "--counters does not work with --compile" KERF_FIX
				       "leave one of them out");
		return NULL;
	}
	return kerf_result_check_options(NULL, error) &&
			       (groups = kerf_operands_list_groups(operands, error)) &&
			       kerf_tune(groups, edit, profile, error)
		       ? g_steal_pointer(&profile)
		       : NULL;
}

static KerfProfile *replay(const char *const *operands, GError **error)
{
	g_auto(GStrv) names = chosen.counters ? g_strsplit(chosen.counters, ",", -1) : NULL;
	const char *const *counters = (const char *const *)names;
	bool is_extract = !operands[1] && kerf_extract_exists(operands[0]), is_done;
	g_autoptr(KerfProfile) profile = kerf_replays_new_profile("replay", counters);
	g_autoptr(GPtrArray) paths = NULL;
	struct kerf_wire_settings settings = { 0 };
	KerfReplayOptions with_counters = chosen.replay;

	with_counters.counters = &settings;
	if (!kerf_result_check_options(is_extract ? NULL : profile, error) ||
	    (counters && !kerf_counters_resolve(counters, &settings, error)))
		return NULL;
	kerf_process_catch_interruptions();
	if (is_extract)
		is_done =
			kerf_extract_replay(operands[0], &with_counters, counters, profile, error);
	else
		is_done = (paths = kerf_operands_list_codelets(operands, error)) &&
			  kerf_replays_run(profile, paths, &with_counters, counters, error);
	return is_done ? g_steal_pointer(&profile) : NULL;
}

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) profile = NULL;
	KerfTuneOptions edit = { 0 };
	static KerfAffinity affinity;

	if (!kerf_variant_options_get(&edit, error))
		return KERF_EXIT_ERROR;
	if (chosen.repeat && chosen.replay.budget_ns)
		return kerf_fail(error, "--repeat and --budget both say when to stop" KERF_FIX
					"give only one of them");
	if (chosen.cpus && !kerf_affinity_confine(&affinity, chosen.cpus, error))
		return KERF_EXIT_ERROR;
	chosen.replay.cpus = chosen.cpus ? &affinity.cpus : NULL;
	chosen.replay.threads = edit.threads = chosen.threads;
	chosen.replay.tolerance = edit.tolerance;
	chosen.replay.repeat = chosen.repeat;
	chosen.replay.warmup = edit.warmup;
	chosen.replay.timeout_ns = edit.timeout_ns;
	edit.rounds = MIN(chosen.repeat, KERF_REPLAY_PROCESSES);
	edit.budget_ns = chosen.replay.budget_ns;
	profile = edit.compile ? replay_edit(arguments->operands, &edit, error)
			       : replay(arguments->operands, error);
	if (!profile || !kerf_result_show(profile, stdout, error))
		return KERF_EXIT_ERROR;
	return kerf_profile_get_summary(profile, "unverified").uint ? KERF_EXIT_CHECK_FAILED
								    : KERF_EXIT_OK;
}

const KerfCommand kerf_command_replay = {
	.name = "replay",
	.summary = "Run captured calls again, verify them and time them",
	.usage = "[OPTION...] NAME.codelet...\n[OPTION...] DIR",
	.description =
		"Replays each codelet in fresh processes, with no need of the program. Every "
		"repetition "
		"is held to the outcome that the call had in the program; one that differs gets a "
		"reason and no time. For a folder from kerf extract, it also predicts the whole "
		"program's time.\n\n"
		"With --compile it compiles the function's source as it is now, verifies that, and "
		"times it against the original.\n\n"
		"A codelet is a program: replay only those that you would run.",
	.groups = KERF_GROUPS(&group, &kerf_warmup_options, &kerf_compile_options,
			      &kerf_result_file_options, &kerf_result_options),
	.examples = KERF_EXAMPLES(
		{ "kerf replay relax.codelet", "Time a call." },
		{ "kerf replay --warmup cold --counters cache-misses relax.codelet",
		  "Time it with nothing in the caches." },
		{ "kerf replay --compile 'gcc -O2 solver.c' relax.codelet",
		  "See whether an edit is right, and faster." },
		{ "kerf replay codelets", "Predict the program's time on this machine." }),
	.operands = { "NAME.codelet", 1, KERF_UNLIMITED, KERF_COMPLETE_DIRECTORY },
	.has_check = true,
	.run = run,
};
