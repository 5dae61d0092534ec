#include <errno.h>
#include <glib/gstdio.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/groups/result.h"
#include "codelet/report.h"
#include "codelet/store.h"
#include "extract/extract.h"
#include "target/perf/counters.h"
#include "target/process.h"

static const char *const warmup_names[] = { "warm", "trace", "cold", "auto", NULL };

static struct {
	KerfReplayOptions replay;
	int64_t repeat;
	const char *counters;
} chosen = { .replay.warmup = KERF_WARMUP_AUTO };

static const KerfOption options[] = {
	{ "warmup", NULL,
	  "What the caches hold before each repetition (default: auto, the one that came closest "
	  "to the time in the program)",
	  KERF_CHOICE(&chosen.replay.warmup, warmup_names) },
	{ "repeat", "N", "Time N repetitions, in up to six processes",
	  KERF_INTEGER(&chosen.repeat, 1, KERF_MAX_REPETITIONS) },
	{ "budget", "T", "Or as many as fit in T", KERF_DURATION(&chosen.replay.budget_ns) },
	{ "timeout", "T",
	  "Give up on a repetition after T (default: 5 s more than 20 times its usual time)",
	  KERF_DURATION(&chosen.replay.timeout_ns) },
	{ "counters", "LIST", "Count these events too, such as cycles,instructions,page-faults",
	  KERF_STRING(&chosen.counters) },
	{ NULL },
};

static const KerfOptionGroup group = { "Replaying", options };

static bool list_codelets(const char *const *operands, GPtrArray *paths, GError **error)
{
	for (; *operands; operands++) {
		guint count = paths->len;

		if (kerf_codelet_exists(*operands))
			g_ptr_array_add(paths, g_strdup(*operands));
		else
			g_ptr_array_extend_and_steal(paths, kerf_codelet_list(*operands));
		if (paths->len > count)
			continue;
		if (g_access(*operands, R_OK) < 0)
			return kerf_fail(error,
					 "cannot open %s: %s" KERF_FIX
					 "check the path; only its owner can read a codelet",
					 *operands, g_strerror(errno));
		return kerf_fail(error,
				 "%s is not a codelet, nor a folder of them" KERF_FIX
				 "make one with kerf capture or kerf extract",
				 *operands);
	}
	return true;
}

static int run(const KerfArguments *arguments, GError **error)
{
	g_auto(GStrv) names = chosen.counters ? g_strsplit(chosen.counters, ",", -1) : NULL;
	const char *const *counters = (const char *const *)names;
	bool is_extract =
		arguments->operand_count == 1 && kerf_extract_exists(arguments->operands[0]);
	g_autoptr(KerfProfile) profile = kerf_replays_new_profile("replay", counters);
	g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
	struct kerf_wire_settings settings = { 0 };

	if (chosen.repeat && chosen.replay.budget_ns)
		return kerf_fail(error, "--repeat and --budget both say when to stop" KERF_FIX
					"give only one of them");
	chosen.replay.repeat = chosen.repeat;
	chosen.replay.counters = &settings;
	if (!kerf_result_check_options(is_extract ? NULL : profile, error) ||
	    (counters && !kerf_counters_resolve(counters, &settings, error)))
		return KERF_EXIT_ERROR;
	kerf_process_catch_interruptions();
	if (is_extract ? !kerf_extract_replay(arguments->operands[0], &chosen.replay, counters,
					      profile, error)
		       : !list_codelets(arguments->operands, paths, error) ||
				 !kerf_replays_run(profile, paths, &chosen.replay, counters, error))
		return KERF_EXIT_ERROR;
	if (!kerf_result_show(profile, stdout, error))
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
		"A codelet is a program: replay only those that you would run.",
	.groups = KERF_GROUPS(&group, &kerf_result_file_options, &kerf_result_options),
	.examples = KERF_EXAMPLES(
		{ "kerf replay relax.codelet", "Time a call." },
		{ "kerf replay --warmup cold --counters cache-misses relax.codelet",
		  "Time it with nothing in the caches." },
		{ "kerf replay codelets", "Predict the program's time on this machine." }),
	.operands = { "NAME.codelet", 1, KERF_UNLIMITED, KERF_COMPLETE_DIRECTORY },
	.has_check = true,
	.run = run,
};
