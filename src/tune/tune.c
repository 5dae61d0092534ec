#include "tune/tune.h"

#include "base/error.h"
#include "target/run/process.h"
#include "tune/contest.h"
#include "tune/report.h"
#include "tune/spread.h"

static bool is_other_file(const KerfContest *contest)
{
	const char *file = kerf_codelet_get_origin(kerf_contest_get_first(contest), "file");
	g_autofree char *theirs = g_path_get_basename(file ?: ""),
			*given = g_path_get_basename(contest->recipe->source);

	return file && !g_str_equal(theirs, given);
}

static bool prepare(KerfContest *contest, const KerfTuneOptions *options, bool is_one_of_several,
		    KerfProfile *profile, GError **error)
{
	const KerfCodelet *codelet = kerf_contest_get_first(contest);
	g_autofree char *command = NULL;
	bool is_guessed = false;

	if (!kerf_contest_check(contest, error))
		return false;
	contest->recipe = options->compile ? kerf_recipe_parse(options->compile, NULL, error)
					   : kerf_recipe_find(codelet, options->build_dir,
							      &is_guessed, error);
	if (!contest->recipe)
		return false;
	if (is_one_of_several && is_other_file(contest))
		return kerf_fail(error, "it is not in %s", contest->recipe->source);
	command = kerf_recipe_format(contest->recipe);
	if (is_guessed)
		kerf_profile_add_note(profile,
				      "the debug information gave the command \"%s\", which lacks "
				      "any -I and -D; --compile or --build-dir gives the real one",
				      command);
	return true;
}

static bool list_given(GPtrArray *given, const KerfTuneOptions *options, GError **error)
{
	if (options->is_edit)
		kerf_variants_add(given, NULL, "");
	for (const char *const *flags = options->variants; flags && *flags; flags++)
		kerf_variants_add(given, NULL, *flags);
	return !options->variants_file || kerf_variants_read(given, options->variants_file, error);
}

static void enter_variants(KerfContest *contest, const GPtrArray *given,
			   const KerfTuneOptions *options)
{
	contest->variants = kerf_variants_new();
	for (guint i = 0; i < given->len; i++) {
		const KerfVariant *variant = given->pdata[i];

		kerf_variants_add(contest->variants, variant->compiler, variant->flags);
	}
	if (!given->len)
		kerf_variants_add_search(contest->variants, contest->recipe, options->tolerance > 0,
					 !options->keeps_compiler);
}

/* With Slurm, it moves @contest to @queued instead. */
static bool hold(KerfContest *contest, const KerfTuneOptions *options, GArray *queued,
		 KerfProfile *profile, GError **error)
{
	if (options->slurm) {
		g_array_append_vals(queued, contest, 1);
		*contest = (KerfContest){ 0 };
		return true;
	}
	if (!kerf_contest_run(contest, !options->is_edit && !options->is_final, error))
		return false;
	kerf_tune_report_contest(contest, options->is_edit, profile);
	return true;
}

static bool hold_queued(GArray *queued, const KerfTuneOptions *options, KerfProfile *profile,
			GError **error)
{
	if (queued->len &&
	    !kerf_contests_spread(queued, options->threads, options->slurm, profile, error))
		return false;
	for (guint i = 0; i < queued->len; i++)
		kerf_tune_report_contest(&g_array_index(queued, KerfContest, i), options->is_edit,
					 profile);
	return true;
}

bool kerf_tune(const GPtrArray *groups, const KerfTuneOptions *options, KerfProfile *profile,
	       GError **error)
{
	g_autoptr(GError) last_refusal = NULL;
	g_autoptr(GArray) queued = g_array_new(FALSE, FALSE, sizeof(KerfContest));
	g_autoptr(GPtrArray) given = kerf_variants_new();
	unsigned tuned = 0;

	/* Once, and while Ctrl-C still ends a wait: the file may be a pipe. */
	if (!list_given(given, options, error))
		return false;
	g_array_set_clear_func(queued, (GDestroyNotify)kerf_contest_clear);
	kerf_process_catch_interruptions();
	for (guint i = 0; i < groups->len && !kerf_process_count_interruptions(); i++) {
		g_auto(KerfContest) contest = {
			.group = groups->pdata[i],
			.tolerance = options->tolerance,
			.warmup = options->warmup,
			.timeout_ns = options->timeout_ns,
			.rounds = options->rounds,
			.budget_ns = options->budget_ns,
			.compile_ns = options->compile_ns,
		};
		g_autoptr(GError) refusal = NULL;
		g_autofree char *cause = NULL;

		if (!kerf_contest_load(&contest, error))
			return false;
		kerf_contest_set_threads(&contest, options->threads);
		if (prepare(&contest, options, groups->len > 1 || options->is_one_of_several,
			    profile, &refusal)) {
			enter_variants(&contest, given, options);
			if (!hold(&contest, options, queued, profile, error))
				return false;
			tuned++;
			continue;
		}
		cause = kerf_error_get_cause(refusal->message);
		kerf_profile_add_note(profile, "%s is left out: %s",
				      kerf_contest_get_first(&contest)->name, cause);
		g_clear_error(&last_refusal);
		last_refusal = g_steal_pointer(&refusal);
	}
	if (!tuned && last_refusal) {
		g_propagate_error(error, g_steal_pointer(&last_refusal));
		return false;
	}
	if (!hold_queued(queued, options, profile, error))
		return false;
	if (kerf_process_count_interruptions())
		kerf_profile_add_note(
			profile, "Kerf was interrupted%s",
			options->is_edit || options->is_final ? "" : "; the same command resumes");
	kerf_tune_conclude(profile, options->is_edit);
	return true;
}
