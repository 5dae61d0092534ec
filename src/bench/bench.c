#include "bench/bench.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/git.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "profile/cells.h"
#include "target/machine.h"
#include "target/run/process.h"

#define COMPARING_NS (10 * KERF_NS_PER_SECOND)
#define TIMING_NS (3 * KERF_NS_PER_SECOND)
#define SWEEP_DIVISOR 3
#define INPUT_WAIT_MS 30

/* A CI job's stdin is often a pipe that nothing comes down. */
static bool check_input(const char *command, KerfProfile *profile, GError **error)
{
	struct pollfd input = { STDIN_FILENO, POLLIN, 0 };
	int waiting = 0;

	if (kerf_process_check_rerun(command, NULL))
		return true;
	if (!poll(&input, 1, INPUT_WAIT_MS))
		kerf_profile_add_note(
			profile,
			"stdin is a pipe, which cannot be read again, so the runs got /dev/null");
	return ioctl(STDIN_FILENO, FIONREAD, &waiting) < 0 || !waiting ||
	       kerf_process_check_rerun(command, error);
}

static GPtrArray *plan(const KerfBenchOptions *options)
{
	GPtrArray *trials = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_trial_free);
	KerfRules rules = options->measuring.rules;

	if (!options->measuring.budget_ns && !rules.most_rounds)
		rules.usual_ns = (options->commands[1] ? COMPARING_NS : TIMING_NS) /
				 (options->sweep->len > 1 ? SWEEP_DIVISOR : 1);
	for (guint i = 0; i < options->sweep->len; i++) {
		KerfTrial *trial = kerf_trial_new(NULL, options->sweep->pdata[i], rules);
		g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

		for (const char *const *command = options->commands; *command; command++) {
			g_autofree char *name = kerf_runs_make_unique(seen, *command);

			kerf_trial_add_arm(trial, name, trial->parameters, *command,
					   options->prepare, options->setup);
		}
		g_ptr_array_add(trials, trial);
	}
	return trials;
}

static void conclude(const KerfBenchOptions *options, const GPtrArray *trials,
		     const GArray *comparisons, KerfProfile *profile)
{
	const KerfTable *timings = kerf_profile_get_table(profile, "timings");
	size_t last = kerf_table_count_rows(timings) - 1;
	g_autofree char *words =
		comparisons->len
			? kerf_comparison_describe((const KerfComparison *)comparisons->data)
			: NULL;
	const char *pinning =
		kerf_profile_get_summary(profile, "pinned").uint ? "pinned" : "not pinned";
	KerfFormatted runs = kerf_format_count(kerf_profile_get_summary(profile, "runs").uint);

	if (words) {
		kerf_profile_set_headline(profile, "%s", words);
		kerf_profile_set_subtitle(profile, "beside %s   %s runs in random order, %s",
					  *options->commands, runs.text, pinning);
	} else {
		kerf_profile_set_headline(
			profile, "%s takes %s", kerf_cells_get_text(timings, last, "name"),
			kerf_format_duration(kerf_cells_get_number(timings, last, KERF_METRIC_WALL))
				.text);
		kerf_profile_set_subtitle(profile, "%s runs, %s", runs.text, pinning);
	}
	if (trials->len > 2)
		kerf_profile_set_next(
			profile,
			"add -o sweep.json, and then: kerf fit sweep.json   (how does it grow?)");
	kerf_trials_note_doubt(comparisons, profile);
}

/* Other commands take a program's words as they are, after "--". */
static void suggest_quotes(const char *const *commands, GError **error)
{
	g_autofree char *joined = g_strjoinv(" ", (char **)commands), *quoted = NULL;
	g_autoptr(GError) failure = NULL;

	for (const char *const *command = commands; *command; command++)
		if (strchr(*command, ' ') || !commands[1])
			return;
	quoted = kerf_text_quote(joined);
	failure = g_steal_pointer(error);
	(void)kerf_fail(error, "%s" KERF_OR "if that is one command, quote it: kerf bench %s",
			failure->message, quoted);
}

KerfProfile *kerf_bench(const KerfBenchOptions *options, GError **error)
{
	uint64_t deadline = options->measuring.budget_ns
				    ? kerf_monotonic_ns() + options->measuring.budget_ns
				    : UINT64_MAX;
	g_autoptr(KerfProfile) profile = kerf_profile_new("bench");
	g_autoptr(GPtrArray) trials = plan(options);
	g_autoptr(KerfLauncher) launcher =
		kerf_launcher_new(true, options->measuring.shows_output, error);
	g_autofree char *commit = kerf_git_find_head();
	g_autoptr(GArray) comparisons = NULL;

	json_object_put(profile->meta);
	profile->meta = kerf_machine_describe_run((char *const *)options->commands);
	kerf_profile_set_meta(profile, "commit", commit ? json_object_new_string(commit) : NULL);
	kerf_profile_set_meta(profile, "seed", json_object_new_int64(options->measuring.seed));
	if (!launcher || !check_input(*options->commands, profile, error))
		return NULL;
	if (!kerf_trials_run(trials, launcher, deadline, options->measuring.seed, "runs", error)) {
		suggest_quotes(options->commands, error);
		return NULL;
	}
	comparisons = kerf_trials_compare(trials);
	if (comparisons->len)
		kerf_comparisons_report(comparisons, "comparisons", profile);
	kerf_trials_report(trials, -1, profile);
	kerf_runs_summarize(profile);
	if (!options->commands[1])
		kerf_comparisons_report(comparisons, "comparisons", profile);
	if (!kerf_profile_get_summary(profile, "runs").uint) {
		(void)kerf_fail(error,
				"nothing was measured" KERF_CAUSE
				"%s before the warm-up and one round had run" KERF_FIX
				"give it more time",
				kerf_process_count_interruptions() ? "Kerf was interrupted"
								   : "the budget was over");
		return NULL;
	}
	conclude(options, trials, comparisons, profile);
	return g_steal_pointer(&profile);
}
