#include "base/error.h"
#include "history/check.h"
#include "history/culprits.h"
#include "profile/cells.h"
#include "target/machine.h"
#include "target/run/process.h"

static const KerfFigure time_figure = { "", KERF_METRIC_WALL, "ns", KERF_LOWER, NULL };

void kerf_duel_clear(KerfDuel *duel)
{
	g_clear_pointer(&duel->comparisons, g_array_unref);
	g_clear_pointer(&duel->trials, g_ptr_array_unref);
	g_clear_pointer(&duel->builds[0], kerf_build_free);
	g_clear_pointer(&duel->builds[1], kerf_build_free);
	g_clear_pointer(&duel->order_change, g_free);
}

bool kerf_duel_prepare(KerfDuel *duel, KerfWorkshop *workshop, const KerfConfigJob *job,
		       const KerfVersion *old, const KerfVersion *new, GError **error)
{
	g_autoptr(KerfConfig) earlier = kerf_config_load(workshop->repository, old, NULL);

	if (!(duel->builds[1] = kerf_workshop_build(workshop, new, error)) ||
	    !(duel->builds[0] = kerf_workshop_build(workshop, old, error)) ||
	    !(duel->trials = kerf_workshop_plan(workshop, job, duel->builds, 2, error)))
		return false;
	for (guint i = 0; earlier && i < duel->trials->len; i++) {
		const KerfTrial *trial = duel->trials->pdata[i];

		kerf_trial_get_arm(trial, 0)->may_be_absent =
			!kerf_config_find_job(earlier, trial->job);
	}
	return true;
}

/* So that a job that had no time does not pass for one that is the same. */
static void add_unmeasured(KerfDuel *duel)
{
	for (guint i = 0; i < duel->trials->len; i++) {
		const KerfTrial *trial = duel->trials->pdata[i];
		KerfComparison one = { trial->job,
				       kerf_trial_get_arm(trial, 1)->label,
				       &time_figure,
				       NAN,
				       NAN,
				       { NAN, NAN, NAN, NAN },
				       NAN,
				       0,
				       KERF_VERDICT_INCONCLUSIVE,
				       NULL };

		if (!trial->rounds)
			g_array_append_val(duel->comparisons, one);
	}
	kerf_comparisons_sort(duel->comparisons);
}

static bool explain_nothing(const KerfDuel *duel, GError **error)
{
	for (guint i = 0; i < duel->trials->len; i++)
		if (!((const KerfTrial *)duel->trials->pdata[i])->rounds)
			return kerf_fail(error,
					 "nothing was measured" KERF_CAUSE
					 "%s before a pair had run" KERF_FIX "give it more time",
					 kerf_process_count_interruptions()
						 ? "Kerf was interrupted"
						 : "the budget was over");
	return kerf_fail(error, "there is nothing to judge" KERF_CAUSE
				"no figure is better lower or higher" KERF_FIX
				"say which in " KERF_CONFIG_FILE ", as in: better.hits = higher");
}

bool kerf_duel_run(KerfDuel *duel, KerfWorkshop *workshop, unsigned shares, GError **error)
{
	if (!kerf_workshop_run(workshop, duel->trials, shares, error))
		return false;
	duel->comparisons = kerf_trials_compare(duel->trials);
	if (!duel->comparisons->len)
		return explain_nothing(duel, error);
	add_unmeasured(duel);
	for (guint i = 0; i < workshop->config->jobs->len; i++)
		kerf_duel_compare_orders(duel, workshop->config->jobs->pdata[i]);
	return true;
}

static bool has_metric(const KerfFigures *figures, const char *metric)
{
	for (guint i = 0; i < figures->all->len; i++)
		if (g_str_equal(((const KerfFigure *)figures->all->pdata[i])->metric, metric))
			return true;
	return false;
}

/* What the gate no longer watches, or never did. */
static void note_gaps(const KerfTrial *trial, KerfProfile *profile)
{
	const KerfJobTrial *context = trial->data;
	const KerfFigures *old = kerf_trial_get_arm(trial, 0)->figures,
			  *new = kerf_trial_get_arm(trial, 1)->figures;
	g_autoptr(GList) metrics = g_hash_table_get_keys(context->job->directions);
	const KerfFigure *first = NULL;
	unsigned gone = 0;

	for (guint i = old->all->len; i--;) {
		const KerfFigure *figure = old->all->pdata[i];

		if (!kerf_figures_find(new, figure->name, figure->metric)) {
			first = figure;
			gone++;
		}
	}
	if (first)
		kerf_profile_add_note(profile,
				      "job %s no longer gives %u of its figures, such as %s of %s",
				      trial->job, gone, first->metric, first->name);
	for (const GList *at = metrics; at && context->collector == KERF_COLLECT_RESULTS;
	     at = at->next)
		if (!has_metric(new, at->data))
			kerf_profile_add_note(profile,
					      "job %s has better.%s, but gives no such metric",
					      trial->job, (const char *)at->data);
}

static json_object *describe(const KerfVersion *version)
{
	return version->is_work_tree ? NULL : json_object_new_string(version->commit);
}

char *kerf_duel_report(const KerfDuel *duel, KerfProfile *profile)
{
	const KerfComparison *worst = (const KerfComparison *)duel->comparisons->data;
	const KerfWorkshop *workshop =
		((const KerfJobTrial *)((const KerfTrial *)duel->trials->pdata[0])->data)->workshop;
	g_autofree char *words =
		duel->order_change ? g_strdup(duel->order_change) : kerf_comparison_describe(worst);
	const KerfTable *culprits;

	kerf_profile_set_meta(profile, "machine", kerf_machine_describe());
	kerf_profile_set_meta(profile, "started", kerf_machine_describe_now());
	kerf_profile_set_meta(profile, "base", describe(duel->builds[0]->version));
	kerf_profile_set_meta(profile, "commit", describe(duel->builds[1]->version));
	kerf_profile_set_meta(profile, "seed",
			      json_object_new_int64(workshop->options->measuring.seed));
	kerf_comparisons_report(duel->comparisons, "comparisons", profile);
	kerf_culprits_report(duel->comparisons, profile);
	kerf_trials_report(duel->trials, -1, profile);
	kerf_trials_note_doubt(duel->comparisons, profile);
	for (guint i = 0; i < duel->trials->len; i++)
		if (((const KerfTrial *)duel->trials->pdata[i])->rounds)
			note_gaps(duel->trials->pdata[i], profile);
	culprits = kerf_profile_get_table(profile, "culprits");
	if (!kerf_table_count_rows(culprits))
		return g_steal_pointer(&words);
	return g_strdup_printf("%s, most of all in %s", words,
			       kerf_cells_get_text(culprits, 0, "name"));
}
