#include "tune/hybrid.h"

#include "base/error.h"
#include "base/progress.h"
#include "base/system/scratch.h"
#include "base/time.h"
#include "profile/file.h"
#include "record/record.h"
#include "recording/directory.h"
#include "target/run/reruns.h"
#include "tune/gain.h"
#include "tune/graft.h"

typedef struct {
	const KerfHybridOptions *options;
	KerfScratch *scratch;
	KerfModules *modules;
	GArray *grafts;
	KerfReruns *reruns;
	char *sums[2]; /* of the first output of each arm */
	bool varies;   /* the plain program's output does, as when it prints a time */
} Hybrid;

static void graft_clear(gpointer data)
{
	kerf_recipe_free(((KerfGraft *)data)->recipe);
	g_free(((KerfGraft *)data)->object);
}

static void hybrid_clear(Hybrid *hybrid)
{
	kerf_reruns_free(hybrid->reruns);
	g_free(hybrid->sums[0]);
	g_free(hybrid->sums[1]);
	g_clear_pointer(&hybrid->grafts, g_array_unref);
	kerf_modules_free(hybrid->modules);
	kerf_scratch_free(hybrid->scratch);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Hybrid, hybrid_clear)

static bool add_graft(Hybrid *hybrid, json_object *winner, GError **error)
{
	json_object *origin = json_object_object_get(winner, "origin");
	g_autofree char *reason = NULL;
	KerfGraft graft = {
		.origin = origin,
		.recipe = kerf_recipe_parse(kerf_winner_get_text(winner, "command"), kerf_winner_get_text(winner, "directory"), error),
		.compilation = {
			.compiler = json_object_get_string(json_object_object_get(winner, "compiler")),
			.flags = kerf_winner_get_text(winner, "flags"),
			.symbol = kerf_winner_get_text(origin, "symbol"),
			.is_for_library = strstr(kerf_winner_get_text(origin, "module"), ".so"),
			.keeps_inline_functions = json_object_get_boolean(json_object_object_get(winner, "keeps_inline_functions")),
			.keeps_variables = json_object_get_boolean(json_object_object_get(winner, "keeps_variables")),
			.shrinks_variables = json_object_get_boolean(json_object_object_get(winner, "shrinks_variables")),
		},
		.keeps_addresses = json_object_get_boolean(json_object_object_get(winner, "keeps_addresses")),
		.object = g_strdup_printf("%s/%u.o", hybrid->scratch->dir, hybrid->grafts->len),
	};

	g_array_append_val(hybrid->grafts, graft);
	return graft.recipe &&
	       (!(reason = kerf_recipe_compile(graft.recipe, &graft.compilation, graft.object)) ||
		kerf_fail(error, "cannot build %s" KERF_CAUSE "%s" KERF_FIX "tune it again",
			  kerf_winner_get_text(winner, "name"), reason));
}

/* One codelet does not tell how much of the program its function is. */
static bool measure_coverage(const Hybrid *hybrid, json_object *winners, GError **error)
{
	g_autofree char *dir = g_build_filename(hybrid->scratch->dir, "samples.kerf", NULL);
	KerfRecordOptions record = { .command = hybrid->options->command,
				     .output = dir,
				     .sample_hz = KERF_SAMPLE_HZ,
				     .server = &(KerfServerOptions){ 0 },
				     .warn = kerf_notes_ignore,
				     .tell = kerf_notes_ignore };
	bool is_fine;
	int status;

	if (!kerf_winners_lack_coverage(winners))
		return true;
	kerf_reruns_begin(hybrid->reruns);
	is_fine = kerf_record(&record, &status, error) &&
		  kerf_winners_take_coverage(winners, dir, error);
	kerf_directory_discard(dir, false);
	return is_fine;
}

static bool run_arm(Hybrid *hybrid, bool is_grafted, double *ns, int *status, GError **error)
{
	g_autofree char *sum = NULL;
	uint64_t wall_ns;

	kerf_reruns_begin(hybrid->reruns);
	if (!kerf_graft_run(hybrid->options->command, hybrid->modules,
			    (KerfGraft *)hybrid->grafts->data, is_grafted ? hybrid->grafts->len : 0,
			    &wall_ns, status, error))
		return false;
	*ns = (double)wall_ns;
	if (kerf_process_count_interruptions())
		return true;
	sum = kerf_reruns_sum_output(hybrid->reruns);
	hybrid->varies |= !is_grafted && hybrid->sums[0] && g_strcmp0(sum, hybrid->sums[0]) != 0;
	if (!hybrid->sums[is_grafted])
		hybrid->sums[is_grafted] = g_steal_pointer(&sum);
	return true;
}

static bool run_pairs(Hybrid *hybrid, GArray *pairs, KerfProfile *profile, GError **error)
{
	const KerfHybridOptions *options = hybrid->options;
	g_autoptr(KerfProgress) progress = kerf_progress_new("running pairs", options->most_pairs);
	uint64_t began = kerf_monotonic_ns();

	while (pairs->len < options->most_pairs &&
	       (pairs->len < KERF_LEAST_PAIRS ||
		kerf_monotonic_ns() - began < options->budget_ns)) {
		/* The plain program goes first once, so that its own failure is not the variants'.
		 */
		bool is_grafted = pairs->len && g_random_boolean();
		KerfPair pair;

		for (int arm = 0; arm < 2; arm++, is_grafted = !is_grafted) {
			int status;

			if (!run_arm(hybrid, is_grafted,
				     is_grafted ? &pair.hybrid_ns : &pair.plain_ns, &status, error))
				return false;
			if (kerf_process_count_interruptions())
				return true;
			if (!status)
				continue;
			if (!is_grafted)
				return kerf_reruns_check(hybrid->reruns, options->command[0],
							 status, error);
			kerf_profile_set_summary(profile, "has_failed", kerf_bool(true));
			kerf_profile_add_note(
				profile,
				"it ended with status %d; an exception cannot pass through a "
				"variant, and other calls may differ from the captured ones",
				status);
			g_array_set_size(pairs, 0);
			return true;
		}
		g_array_append_val(pairs, pair);
		kerf_progress_update(progress, pairs->len);
	}
	return true;
}

static bool prepare(Hybrid *hybrid, json_object *winners, GError **error)
{
	if (!json_object_is_type(winners, json_type_array) || !json_object_array_length(winners))
		return kerf_fail(error,
				 "%s has no verified variant" KERF_FIX
				 "make it with: kerf tune -o tuned.json NAME.codelet",
				 hybrid->options->tuned);
	if (!kerf_process_check_rerun(hybrid->options->command[0], error) ||
	    !(hybrid->scratch = kerf_scratch_new(NULL, error)))
		return false;
	hybrid->modules = kerf_modules_new(NULL, NULL);
	hybrid->grafts = g_array_new(FALSE, FALSE, sizeof(KerfGraft));
	g_array_set_clear_func(hybrid->grafts, graft_clear);
	for (size_t i = 0; i < json_object_array_length(winners); i++)
		if (!add_graft(hybrid, json_object_array_get_idx(winners, i), error))
			return false;
	hybrid->reruns = kerf_reruns_new(hybrid->scratch->dir, hybrid->options->shows_output);
	return true;
}

bool kerf_hybrid(const KerfHybridOptions *options, KerfProfile *profile, GError **error)
{
	g_autoptr(KerfProfile) tuned = kerf_profile_load(options->tuned, error);
	g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(KerfPair));
	g_auto(Hybrid) hybrid = { .options = options };
	json_object *winners = tuned ? json_object_object_get(tuned->meta, "winners") : NULL;
	bool differs;

	kerf_process_catch_interruptions();
	kerf_profile_set_summary(profile, "has_failed", kerf_bool(false));
	if (!tuned || !prepare(&hybrid, winners, error) ||
	    !run_pairs(&hybrid, pairs, profile, error) ||
	    (pairs->len && !kerf_process_count_interruptions() &&
	     !measure_coverage(&hybrid, winners, error)))
		return false;
	differs = !hybrid.varies && g_strcmp0(hybrid.sums[0], hybrid.sums[1]) != 0;
	kerf_profile_set_summary(profile, "same_output",
				 kerf_if(pairs->len && !options->shows_output && !hybrid.varies,
					 kerf_bool(!differs)));
	if (pairs->len && differs)
		kerf_profile_add_note(profile, "the program printed something else with the "
					       "variants; --show-output shows it");
	if (hybrid.varies)
		kerf_profile_add_note(
			profile,
			"the program's output differs from run to run, so it was not compared");
	kerf_gain_report(options->command, winners, pairs, differs, profile);
	return true;
}
