#include "profile/verdicts.h"

#include "profile/label.h"

#define CHANGE .type = KERF_NUMBER, .unit = "%", .show = KERF_SHOW_SIGNED

static const KerfColumn columns[] = {
	{ "verdict", .type = KERF_STRING },
	{ "job", .type = KERF_STRING, .key = true, .show = KERF_SHOW_NEVER },
	{ "metric", .type = KERF_STRING, .key = true },
	{ "name", .type = KERF_STRING, .key = true },
	{ "old", .type = KERF_NUMBER, .show = KERF_SHOW_ROW_UNIT },
	{ "new", .type = KERF_NUMBER, .show = KERF_SHOW_ROW_UNIT },
	{ "change_pct", CHANGE },
	{ "low_pct", CHANGE },
	{ "high_pct", CHANGE },
	{ "pairs", .type = KERF_INTEGER, .show = KERF_SHOW_IF_ANY },
	{ "threshold_pct", .type = KERF_NUMBER, .unit = "%", .show = KERF_SHOW_NEVER },
	{ "p_value", .type = KERF_NUMBER, .show = KERF_SHOW_NEVER },
	{ "unit", .type = KERF_STRING, .show = KERF_SHOW_NEVER },
};

static KerfComparison *get(const GArray *comparisons, guint index)
{
	return &g_array_index(comparisons, KerfComparison, index);
}

static void judge_family(gpointer metric G_GNUC_UNUSED, gpointer members,
			 gpointer unused G_GNUC_UNUSED)
{
	const GPtrArray *family = members;
	g_autofree double *p = g_new(double, family->len);

	for (guint i = 0; i < family->len; i++)
		p[i] = ((KerfComparison *)family->pdata[i])->shift.p;
	kerf_holm_correct(p, family->len);
	for (guint i = 0; i < family->len; i++) {
		KerfComparison *one = family->pdata[i];

		one->shift.p = p[i];
		if (one->verdict == KERF_VERDICT_INCONCLUSIVE)
			one->verdict = kerf_shift_judge(one->shift, one->threshold_pct,
							one->figure->better == KERF_HIGHER);
	}
}

void kerf_comparisons_judge(GArray *comparisons)
{
	g_autoptr(GHashTable) families = g_hash_table_new_full(g_str_hash, g_str_equal, NULL,
							       (GDestroyNotify)g_ptr_array_unref);

	for (guint i = 0; i < comparisons->len; i++) {
		char *metric = get(comparisons, i)->figure->metric;

		if (!g_hash_table_contains(families, metric))
			g_hash_table_insert(families, metric, g_ptr_array_new());
		if (get(comparisons, i)->verdict != KERF_VERDICT_NEW)
			g_ptr_array_add(g_hash_table_lookup(families, metric), get(comparisons, i));
	}
	g_hash_table_foreach(families, judge_family, NULL);
}

static int rank(const KerfComparison *one)
{
	bool is_minor = kerf_figure_is_minor(one->figure);

	/* A minor metric that has not moved, or may not have, says less than any main one. */
	return is_minor && one->verdict < KERF_VERDICT_BETTER ? -1
							      : 2 * (int)one->verdict + !is_minor;
}

static int compare_importance(gconstpointer a, gconstpointer b)
{
	const KerfComparison *first = a, *second = b;
	double gap = first->verdict < KERF_VERDICT_INCONCLUSIVE
			     ? 0
			     : fabs(second->shift.estimate) - fabs(first->shift.estimate);

	return rank(second) - rank(first) ?: (gap > 0) - (gap < 0);
}

void kerf_comparisons_sort(GArray *comparisons)
{
	g_array_sort(comparisons, compare_importance);
}

static const char *name_metric(const char *metric)
{
	static const char *const names[] = { KERF_METRIC_WALL,   "time",
					     KERF_METRIC_CPU,    "CPU time",
					     KERF_METRIC_MEMORY, "peak memory" };

	for (size_t i = 0; i < G_N_ELEMENTS(names); i += 2)
		if (g_str_equal(metric, names[i]))
			return names[i + 1];
	return metric;
}

char *kerf_comparison_describe(const KerfComparison *one)
{
	static const char *const phrases[] = { [KERF_VERDICT_SAME] = "is the same",
					       [KERF_VERDICT_NEW] = "is new",
					       [KERF_VERDICT_INCONCLUSIVE] =
						       "shows no clear difference",
					       [KERF_VERDICT_BETTER] = "is better",
					       [KERF_VERDICT_WORSE] = "is worse" };
	const double shifts[] = { one->shift.estimate, one->shift.low, one->shift.high };
	const char *const before[] = { ": ", " (", " to " };
	bool has_interval = kerf_change_pct(shifts[1]).kind && kerf_change_pct(shifts[2]).kind &&
			    shifts[1] < shifts[2];
	GString *text = g_string_new(NULL);

	g_string_printf(text, "%s%s%s %s", name_metric(one->figure->metric),
			*one->name ? " of " : "", one->name, phrases[one->verdict]);
	for (int i = 0; kerf_change_pct(shifts[0]).kind && i < (has_interval ? 3 : 1); i++) {
		g_autofree char *change = kerf_label_change("%", kerf_change_pct(shifts[i]));

		g_string_append_printf(text, "%s%s%s", before[i], change, i == 2 ? ")" : "");
	}
	return g_string_free(text, FALSE);
}

void kerf_comparisons_report(const GArray *comparisons, const char *name, KerfProfile *profile)
{
	KerfTable *table = kerf_profile_add_table(
		profile, &(KerfSchema){ name, KERF_COLUMNS(columns), .title = "Comparisons",
					.compare = KERF_COMPARE_NEVER });
	unsigned counts[KERF_VERDICT_WORSE + 1] = { 0 };

	for (guint i = 0; i < comparisons->len; i++) {
		const KerfComparison *one = get(comparisons, i);

		counts[one->verdict]++;
		kerf_table_add(table, kerf_string(kerf_verdict_names[one->verdict]),
			       kerf_string(one->job), kerf_string(one->figure->metric),
			       kerf_string(one->name), kerf_real(one->old), kerf_real(one->new),
			       kerf_change_pct(one->shift.estimate),
			       kerf_change_pct(one->shift.low), kerf_change_pct(one->shift.high),
			       kerf_if(one->pairs, kerf_uint(one->pairs)),
			       kerf_real(one->threshold_pct), kerf_real(one->shift.p),
			       kerf_string(one->figure->unit));
	}
	for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
		kerf_profile_set_summary(profile, kerf_verdict_names[i], kerf_uint(counts[i]));
}
