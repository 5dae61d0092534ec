#include "analysis/fit/orders.h"
#include "base/error.h"
#include "history/check.h"
#include "history/culprits.h"
#include "profile/cells.h"
#include "target/machine.h"
#include "target/process.h"

static const KerfFigure order_figure = { "", "order", "ns", KERF_LOWER, NULL };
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

static bool has_verdict(const KerfDuel *duel, const char *job, KerfVerdict verdict)
{
	for (guint i = 0; i < duel->comparisons->len; i++) {
		const KerfComparison *one = &g_array_index(duel->comparisons, KerfComparison, i);

		if (one->job == job && one->verdict == verdict)
			return true;
	}
	return false;
}

/* A fit is no test against noise, so a change of order counts only if the pairs show a change too.
 */
static void add_orders(KerfDuel *duel, const char *job, const KerfProfile *old,
		       const KerfProfile *new)
{
	g_autoptr(KerfOrders) before = kerf_orders_find(old, NULL, NULL),
			      after = kerf_orders_find(new, NULL, NULL);
	g_autoptr(GArray) changes = kerf_orders_compare(before, after);

	for (guint i = 0; i < changes->len; i++) {
		const KerfOrderChange *change = &g_array_index(changes, KerfOrderChange, i);
		KerfVerdict verdict = change->verdict == KERF_GROWTH_WORSE ? KERF_VERDICT_WORSE
									   : KERF_VERDICT_BETTER;
		KerfComparison one = { job,
				       g_intern_string(change->name),
				       &order_figure,
				       change->old_cost,
				       change->new_cost,
				       { kerf_log_ratio(change->old_cost, change->new_cost), NAN,
					 NAN, NAN },
				       NAN,
				       0,
				       verdict,
				       NULL };

		if (change->verdict < KERF_GROWTH_BETTER || !has_verdict(duel, job, verdict))
			continue;
		g_array_insert_val(duel->comparisons,
				   verdict == KERF_VERDICT_WORSE ? 0 : duel->comparisons->len, one);
		if (verdict == KERF_VERDICT_WORSE) {
			g_free(duel->order_change);
			duel->order_change = kerf_order_change_describe(change);
		}
	}
}

static void compare_orders(KerfDuel *duel, const KerfConfigJob *job)
{
	g_autoptr(GPtrArray) timed = g_ptr_array_new();
	g_autoptr(KerfProfile) old = kerf_profile_new("bench"), new = kerf_profile_new("bench");
	const KerfTrial *traced = NULL;

	for (guint i = 0; i < duel->trials->len; i++) {
		const KerfTrial *trial = duel->trials->pdata[i];
		const KerfJobTrial *context = trial->data;

		if (context->job == job && context->collector == KERF_COLLECT_TIME)
			g_ptr_array_add(timed, (gpointer)trial);
		if (context->job == job && context->collector == KERF_COLLECT_TRACE &&
		    g_hash_table_size(context->reports) == 2)
			traced = trial;
	}
	kerf_trials_report(timed, 0, old);
	kerf_trials_report(timed, 1, new);
	add_orders(duel, job->name, old, new);
	if (traced) {
		GHashTable *reports = ((const KerfJobTrial *)traced->data)->reports;

		add_orders(duel, job->name, g_hash_table_lookup(reports, traced->arms->pdata[0]),
			   g_hash_table_lookup(reports, traced->arms->pdata[1]));
	}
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
		compare_orders(duel, workshop->config->jobs->pdata[i]);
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
