/* What the rounds of trials show. */
#include "bench/trial.h"

/* Figures that were the same in this many rounds, on each side, are taken to be exact. */
#define EXACT_ROUNDS 6
/* How long minor metrics may keep a trial going. */
#define PATIENT_ROUNDS 30
#define PRECISE_RUNS 10
#define PRECISE_SHARE 0.01

/* Less the rounds that lack it. */
static GArray *list_values(const KerfFigure *figure)
{
	GArray *values = g_array_new(FALSE, FALSE, sizeof(double));

	for (guint i = 0; figure && i < figure->values->len; i++)
		if (!isnan(g_array_index(figure->values, double, i)))
			g_array_append_val(values, g_array_index(figure->values, double, i));
	return values;
}

static KerfShift find_median(const KerfFigure *figure)
{
	g_autoptr(GArray) values = list_values(figure);

	return kerf_median((const double *)values->data, values->len);
}

static bool is_constant(const KerfFigure *figure)
{
	const double *values = (const double *)figure->values->data;

	for (guint i = 1; i < figure->values->len; i++)
		if (values[i] != values[0])
			return false;
	return figure->values->len >= EXACT_ROUNDS;
}

static GArray *list_differences(const KerfFigure *old, const KerfFigure *new)
{
	GArray *differences = g_array_new(FALSE, FALSE, sizeof(double));

	for (guint i = 0; i < new->values->len; i++) {
		double before = g_array_index(old->values, double, i),
		       after = g_array_index(new->values, double, i);

		if (!isnan(before + after))
			g_array_append_vals(differences, &(double){ kerf_log_ratio(before, after) },
					    1);
	}
	return differences;
}

static unsigned count_rivals(const KerfTrial *trial, const KerfArm *arm, const KerfFigure *figure)
{
	unsigned count = 0;

	for (guint i = 0; i < arm->figures->all->len; i++)
		count += g_str_equal(((KerfFigure *)arm->figures->all->pdata[i])->metric,
				     figure->metric);
	return count * (trial->arms->len - 1);
}

/*
 * An estimate that has only just passed the threshold may be a change that does not, so stopping
 * early also needs the interval to be halfway there.
 */
static KerfVerdict judge_early(const KerfComparison *one, unsigned rivals)
{
	KerfShift shift = one->shift;
	KerfVerdict verdict;

	shift.p *= rivals;
	verdict = kerf_shift_judge(shift, one->threshold_pct, one->figure->better == KERF_HIGHER);
	if (verdict >= KERF_VERDICT_BETTER &&
	    100 * fmin(fabs(expm1(shift.low)), fabs(expm1(shift.high))) < one->threshold_pct / 2)
		return KERF_VERDICT_INCONCLUSIVE;
	return verdict;
}

/* @is_last allows one test for a fixed count, which needs fewer pairs. */
static KerfComparison compare(const KerfTrial *trial, const KerfArm *arm, const KerfFigure *new,
			      guint trial_count, bool is_last)
{
	const KerfFigures *baseline = kerf_trial_get_arm(trial, 0)->figures;
	const KerfFigure *old = kerf_figures_find(baseline, new->name, new->metric);
	KerfComparison one = { trial->job,
			       arm->label,
			       new,
			       find_median(old).estimate,
			       find_median(new).estimate,
			       { NAN, NAN, NAN, NAN },
			       NAN,
			       0,
			       KERF_VERDICT_NEW,
			       trial };
	g_autoptr(GArray) differences = old ? list_differences(old, new) : NULL;
	const double *values = old ? (const double *)differences->data : NULL;

	if (!old)
		return one;
	one.pairs = differences->len;
	one.threshold_pct =
		trial->rules.memory_threshold_pct && !g_strcmp0(new->unit, "bytes")
			? trial->rules.memory_threshold_pct
			: kerf_figure_get_threshold(old, baseline, trial->rules.threshold_pct);
	one.shift = is_constant(old) && is_constant(new)
			    ? (KerfShift){ *values, *values, *values, *values == 0 }
			    : kerf_shift_sequential(values, one.pairs);
	one.verdict = judge_early(&one, trial_count * count_rivals(trial, arm, new));
	if (is_last && one.verdict == KERF_VERDICT_INCONCLUSIVE)
		one.shift = kerf_shift_paired(values, one.pairs);
	return one;
}

static bool is_focus_clear(const KerfTrial *trial)
{
	const KerfFigure *old = kerf_figures_find(kerf_trial_get_arm(trial, 0)->figures,
						  trial->focus->name, trial->focus->metric);
	const KerfFigure *new = kerf_figures_find(kerf_trial_get_arm(trial, 1)->figures,
						  trial->focus->name, trial->focus->metric);
	g_autoptr(GArray) differences = old && new ? list_differences(old, new) : NULL;

	return !differences || (is_constant(old) && is_constant(new)) ||
	       kerf_shift_test((const double *)differences->data, differences->len, trial->line) <=
		       KERF_VERDICT_LEVEL;
}

static bool is_precise(const KerfTrial *trial, const KerfFigure *figure)
{
	KerfShift median = find_median(figure);

	return kerf_figure_is_minor(figure) || is_constant(figure) ||
	       (trial->rounds >= PRECISE_RUNS &&
		median.high - median.low <= 2 * PRECISE_SHARE * fabs(median.estimate));
}

bool kerf_trial_is_clear(const KerfTrial *trial, guint count)
{
	if (trial->focus)
		return is_focus_clear(trial);
	for (guint i = trial->arms->len > 1; i < trial->arms->len; i++) {
		const KerfArm *arm = kerf_trial_get_arm(trial, i);

		for (guint j = 0; j < arm->figures->all->len; j++) {
			const KerfFigure *figure = arm->figures->all->pdata[j];

			if (!figure->better ||
			    (kerf_figure_is_minor(figure) && trial->rounds >= PATIENT_ROUNDS))
				continue;
			if (i ? compare(trial, arm, figure, count, false).verdict ==
					    KERF_VERDICT_INCONCLUSIVE
			      : !is_precise(trial, figure))
				return false;
		}
	}
	return true;
}

GArray *kerf_trials_compare(const GPtrArray *trials)
{
	GArray *comparisons = g_array_new(FALSE, FALSE, sizeof(KerfComparison));

	for (guint t = 0; t < trials->len; t++) {
		const KerfTrial *trial = trials->pdata[t];

		for (guint i = 1; i < trial->arms->len && trial->rounds; i++) {
			const KerfArm *arm = kerf_trial_get_arm(trial, i);

			for (guint j = 0; j < arm->figures->all->len; j++) {
				const KerfFigure *figure = arm->figures->all->pdata[j];
				KerfComparison one = compare(trial, arm, figure, trials->len, true);

				one.name = kerf_trial_name_figure(trial, arm, figure);
				if (figure->better)
					g_array_append_val(comparisons, one);
			}
		}
	}
	kerf_comparisons_judge(comparisons);
	kerf_comparisons_sort(comparisons);
	return comparisons;
}
