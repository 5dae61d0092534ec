/* Changes in the order of growth between the sides of a duel. */
#include "analysis/fit/orders.h"
#include "history/check.h"

static const KerfFigure order_of_time = { "", "order", "ns", KERF_LOWER, NULL },
			order_of_count = { "", "order", NULL, KERF_LOWER, NULL };

static bool has_verdict(const KerfDuel *duel, const char *job, KerfVerdict verdict)
{
	for (guint i = 0; i < duel->comparisons->len; i++) {
		const KerfComparison *one = &g_array_index(duel->comparisons, KerfComparison, i);

		if (one->job == job && one->verdict == verdict)
			return true;
	}
	return false;
}

/*
 * A fit is no test against noise, so a change of order counts only if the pairs show a change too.
 * Returns whether there was one.
 */
static bool add_orders(KerfDuel *duel, const char *job, KerfProfile *const sides[2],
		       const KerfAxisNames *axes, const KerfFigure *figure)
{
	g_autoptr(KerfOrders) before = kerf_orders_find(sides[0], axes, NULL),
			      after = kerf_orders_find(sides[1], axes, NULL);
	g_autoptr(GArray) changes = before && after ? kerf_orders_compare(before, after) : NULL;
	guint earlier = duel->comparisons->len;

	for (guint i = 0; changes && i < changes->len; i++) {
		const KerfOrderChange *change = &g_array_index(changes, KerfOrderChange, i);
		KerfVerdict verdict = change->verdict == KERF_GROWTH_WORSE ? KERF_VERDICT_WORSE
									   : KERF_VERDICT_BETTER;
		KerfComparison one = { job,
				       g_intern_string(change->name),
				       figure,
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
	return duel->comparisons->len > earlier;
}

/* A busy machine bends the curve of wall time, and not that of CPU time. */
static void compare_timed(KerfDuel *duel, const char *job, const GPtrArray *trials)
{
	g_autoptr(KerfProfile) old = kerf_profile_new("bench"), new = kerf_profile_new("bench");
	KerfProfile *sides[] = { old, new };

	kerf_trials_report(trials, 0, old);
	kerf_trials_report(trials, 1, new);
	if (!add_orders(duel, job, sides, NULL, &order_of_time))
		add_orders(duel, job, sides, &(KerfAxisNames){ .y = KERF_METRIC_CPU },
			   &order_of_time);
}

/* As a sweep whose times are the values of @like, which a fit takes with no more said. */
static KerfProfile *tabulate(const GPtrArray *trials, guint arm, const KerfFigure *like)
{
	KerfProfile *profile = kerf_profile_new("bench");
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(KerfRunRow));
	g_autofree char *name = g_strdup_printf("%s of %s", like->metric, like->name);

	for (guint t = 0; t < trials->len; t++) {
		const KerfTrial *trial = trials->pdata[t];
		const KerfFigure *figure = kerf_figures_find(
			kerf_trial_get_arm(trial, arm)->figures, like->name, like->metric);

		for (guint i = 0; figure && i < figure->values->len; i++) {
			KerfRunRow row = { name, NULL, trial->parameters, i + 1,
					   .wall_ns = g_array_index(figure->values, double, i) };

			g_array_append_val(rows, row);
		}
	}
	kerf_runs_add_table(profile, rows);
	return profile;
}

static void compare_results(KerfDuel *duel, const char *job, const GPtrArray *trials)
{
	const GPtrArray *figures = kerf_trial_get_arm(trials->pdata[0], 1)->figures->all;

	for (guint i = 0; i < figures->len; i++) {
		const KerfFigure *figure = figures->pdata[i];

		if (figure->better == KERF_LOWER && !kerf_figure_is_minor(figure)) {
			g_autoptr(KerfProfile) old = tabulate(trials, 0, figure),
					       new = tabulate(trials, 1, figure);

			add_orders(duel, job, (KerfProfile *[]){ old, new }, NULL,
				   g_strcmp0(figure->unit, "ns") ? &order_of_count
								 : &order_of_time);
		}
	}
}

void kerf_duel_compare_orders(KerfDuel *duel, const KerfConfigJob *job)
{
	g_autoptr(GPtrArray) timed = g_ptr_array_new(), reporting = g_ptr_array_new();
	KerfProfile *traced[2] = { NULL };

	if (!has_verdict(duel, job->name, KERF_VERDICT_WORSE) &&
	    !has_verdict(duel, job->name, KERF_VERDICT_BETTER))
		return;
	for (guint i = 0; i < duel->trials->len; i++) {
		KerfTrial *trial = duel->trials->pdata[i];
		const KerfJobTrial *context = trial->data;

		if (context->job != job)
			continue;
		if (context->collector == KERF_COLLECT_TIME)
			g_ptr_array_add(timed, trial);
		if (context->collector == KERF_COLLECT_RESULTS)
			g_ptr_array_add(reporting, trial);
		if (context->collector == KERF_COLLECT_TRACE &&
		    g_hash_table_size(context->reports) == 2)
			for (guint arm = 0; arm < 2; arm++)
				traced[arm] = g_hash_table_lookup(context->reports,
								  trial->arms->pdata[arm]);
	}
	compare_timed(duel, job->name, timed);
	if (reporting->len)
		compare_results(duel, job->name, reporting);
	if (traced[0])
		add_orders(duel, job->name, traced, NULL, &order_of_time);
}
