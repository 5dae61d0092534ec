#include "analysis/diff/repeats.h"

#include "analysis/diff/comparisons.h"

struct KerfDiffRepeats {
	const KerfDiffInput *inputs;
	size_t n_baselines;
	GPtrArray *figures;  /* by input */
	GArray *comparisons; /* their sources are inputs */
};

/* A recording is a single run, whose tables are compared row by row. */
static KerfFigures *read_figures(const KerfProfile *profile)
{
	return g_str_equal(profile->kind, "record") ? kerf_figures_new()
						    : kerf_figures_read(profile);
}

static const char *find_only_name(const KerfFigures *figures)
{
	const char *name = figures->all->len ? ((KerfFigure *)figures->all->pdata[0])->name : NULL;

	for (guint i = 1; name && i < figures->all->len; i++)
		if (!g_str_equal(name, ((KerfFigure *)figures->all->pdata[i])->name))
			return NULL;
	return name;
}

static double *take_logs(const KerfFigure *figure, double origin)
{
	double *logs = g_new(double, figure->values->len);

	for (guint i = 0; i < figure->values->len; i++)
		logs[i] = kerf_log_ratio(origin, g_array_index(figure->values, double, i));
	return logs;
}

static void compare(KerfDiffRepeats *repeats, size_t baseline, double threshold_pct)
{
	const KerfFigures *before = repeats->figures->pdata[baseline],
			  *after = repeats->figures->pdata[repeats->n_baselines];
	/* With one command on each side, as ./old and ./new, those are what the user means. */
	const char *only = find_only_name(after) ? find_only_name(before) : NULL;

	for (guint i = 0; i < after->all->len; i++) {
		const KerfFigure *new = after->all->pdata[i],
				 *old = kerf_figures_find(before, only ?: new->name, new->metric);
		KerfComparison one = { NULL,
				       new->name,
				       new,
				       NAN,
				       kerf_figure_get_median(new),
				       { NAN, NAN, NAN, NAN },
				       NAN,
				       0,
				       KERF_VERDICT_NEW,
				       &repeats->inputs[baseline] };

		if (!new->better || (!old && kerf_figure_is_minor(new)))
			continue;
		if (old && !g_strcmp0(old->unit, new->unit)) {
			double origin = kerf_figure_get_median(old);
			g_autofree double *old_logs = take_logs(old, origin),
					  *new_logs = take_logs(new, origin);

			one.old = origin;
			one.shift = kerf_shift_unpaired(old_logs, old->values->len, new_logs,
							new->values->len);
			one.threshold_pct = kerf_figure_get_threshold(old, before, threshold_pct);
			one.verdict = KERF_VERDICT_INCONCLUSIVE;
		}
		g_array_append_val(repeats->comparisons, one);
	}
}

KerfDiffRepeats *kerf_diff_repeats_new(const KerfDiffInput *inputs, size_t n_baselines,
				       double threshold_pct)
{
	KerfDiffRepeats *repeats = g_new(KerfDiffRepeats, 1);

	*repeats = (KerfDiffRepeats){ inputs, n_baselines,
				      g_ptr_array_new_with_free_func(
					      (GDestroyNotify)kerf_figures_free),
				      g_array_new(FALSE, FALSE, sizeof(KerfComparison)) };
	for (size_t i = 0; i <= n_baselines; i++)
		g_ptr_array_add(repeats->figures, read_figures(inputs[i].profile));
	for (size_t i = 0; i < n_baselines; i++)
		compare(repeats, i, threshold_pct);
	kerf_comparisons_judge(repeats->comparisons);
	kerf_comparisons_sort(repeats->comparisons);
	return repeats;
}

void kerf_diff_repeats_free(KerfDiffRepeats *repeats)
{
	if (!repeats)
		return;
	g_array_unref(repeats->comparisons);
	g_ptr_array_unref(repeats->figures);
	g_free(repeats);
}

bool kerf_diff_repeats_cover(const KerfDiffRepeats *repeats, size_t baseline)
{
	for (guint i = 0; repeats && i < repeats->comparisons->len; i++) {
		const KerfComparison *one = &g_array_index(repeats->comparisons, KerfComparison, i);

		if (one->source == &repeats->inputs[baseline] && one->verdict != KERF_VERDICT_NEW)
			return true;
	}
	return false;
}

void kerf_diff_repeats_add(const KerfDiffRepeats *repeats, KerfProfile *profile,
			   KerfTable *comparisons)
{
	g_autoptr(GArray) shown = g_array_copy(repeats->comparisons);
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);

	for (guint i = 0; i < shown->len; i++) {
		KerfComparison *one = &g_array_index(shown, KerfComparison, i);
		const char *baseline = ((const KerfDiffInput *)one->source)->path;

		kerf_comparisons_add_verdict(comparisons, one, baseline);
		if (repeats->n_baselines > 1)
			g_ptr_array_add(names,
					(gpointer)(one->name = g_strdup_printf(
							   "%s, beside %s", one->name, baseline)));
	}
	if (shown->len)
		kerf_comparisons_report(shown, KERF_DIFF_VERDICTS, profile);
}

void kerf_diff_repeats_conclude(const KerfDiffRepeats *repeats, KerfProfile *profile)
{
	uint64_t of_order = kerf_profile_get_summary(profile, KERF_DIFF_REGRESSIONS).uint;
	g_autofree char *words = NULL;

	if (!repeats->comparisons->len)
		return;
	words = kerf_comparison_describe((const KerfComparison *)repeats->comparisons->data);
	if (!of_order)
		kerf_profile_set_headline(profile, "%s, unpaired", words);
	kerf_profile_set_summary(profile, "paired", kerf_bool(false));
	kerf_profile_set_summary(
		profile, KERF_DIFF_REGRESSIONS,
		kerf_uint(of_order + kerf_profile_get_summary(profile, "worse").uint));
	kerf_profile_add_note(profile, "these runs are unpaired, so a change may be the machine's "
				       "doing; kerf bench and kerf check run both sides in pairs");
	if (!isfinite(g_array_index(repeats->comparisons, KerfComparison, 0).shift.low))
		kerf_profile_add_note(profile, "a verdict needs at least five runs on each side");
}
