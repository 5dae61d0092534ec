#include "analysis/diff/growth.h"

#include "analysis/diff/comparisons.h"
#include "analysis/fit/orders.h"
#include "analysis/fit/phrase.h"
#include "base/text.h"

struct KerfDiffGrowth {
	const KerfDiffInput *inputs;
	GPtrArray *orders;  /* by input */
	GPtrArray *changes; /* by baseline */
	const KerfOrderChange *worst;
	size_t worst_baseline;
};

KerfDiffGrowth *kerf_diff_growth_new(const KerfDiffInput *inputs, size_t n_baselines)
{
	KerfDiffGrowth *growth = g_new0(KerfDiffGrowth, 1);

	growth->inputs = inputs;
	growth->orders = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_orders_free);
	growth->changes = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
	for (size_t i = 0; i <= n_baselines; i++)
		g_ptr_array_add(growth->orders, kerf_orders_find(inputs[i].profile, NULL, NULL));
	for (size_t i = 0; i < n_baselines; i++) {
		GArray *changes = kerf_orders_compare(growth->orders->pdata[i],
						      growth->orders->pdata[n_baselines]);
		const KerfOrderChange *first = (const KerfOrderChange *)changes->data;

		g_ptr_array_add(growth->changes, changes);
		if (changes->len && (!growth->worst || first->verdict > growth->worst->verdict)) {
			growth->worst = first;
			growth->worst_baseline = i;
		}
	}
	return growth;
}

void kerf_diff_growth_free(KerfDiffGrowth *growth)
{
	if (!growth)
		return;
	g_ptr_array_unref(growth->changes);
	g_ptr_array_unref(growth->orders);
	g_free(growth);
}

bool kerf_diff_growth_covers(const KerfDiffGrowth *growth, size_t baseline)
{
	return growth && ((const GArray *)growth->changes->pdata[baseline])->len;
}

static KerfTable *add_table(KerfProfile *profile, const char *unit, size_t n_baselines)
{
	const KerfColumn columns[] = {
		{ "verdict", .type = KERF_STRING },
		{ "old_order", .type = KERF_STRING, .heading = "was" },
		{ "new_order", .type = KERF_STRING, .heading = "is" },
		{ "name", .type = KERF_STRING, .key = true },
		{ "x", .type = KERF_NUMBER, .heading = "at size", .show = KERF_SHOW_SIGNIFICANT },
		{ "old", .type = KERF_NUMBER, .unit = unit, .show = KERF_SHOW_SIGNIFICANT },
		{ "new", .type = KERF_NUMBER, .unit = unit, .show = KERF_SHOW_SIGNIFICANT },
		{ "baseline", .type = KERF_STRING, .key = true,
		  .show = n_baselines > 1 ? KERF_SHOW_NORMAL : KERF_SHOW_NEVER },
	};

	return kerf_profile_add_table(profile,
				      &(KerfSchema){ KERF_DIFF_ORDERS, KERF_COLUMNS(columns),
						     .title = "Orders of growth",
						     .compare = KERF_COMPARE_NEVER });
}

static void add_change(KerfTable *table, const KerfOrderChange *change, const char *baseline)
{
	g_autofree char *old = kerf_phrase_order(change->old),
			*new = kerf_phrase_order(change->new);

	kerf_table_add(table, kerf_string(kerf_growth_verdict_get_name(change->verdict)),
		       kerf_string(old), kerf_string(new), kerf_string(change->name),
		       kerf_real(change->x), kerf_real(change->old_cost),
		       kerf_real(change->new_cost), kerf_string(baseline));
}

void kerf_diff_growth_add(const KerfDiffGrowth *growth, KerfProfile *profile,
			  KerfTable *comparisons)
{
	const KerfOrders *new = growth->orders->pdata[growth->changes->len];
	size_t regressions = 0;
	KerfTable *table;

	if (!growth->worst)
		return;
	table = add_table(profile, new->unit, growth->changes->len);
	for (guint baseline = 0; baseline < growth->changes->len; baseline++) {
		const GArray *changes = growth->changes->pdata[baseline];
		const char *path = growth->inputs[baseline].path;

		for (guint i = 0; i < changes->len; i++) {
			const KerfOrderChange *change = &g_array_index(changes, KerfOrderChange, i);

			add_change(table, change, path);
			kerf_comparisons_add_order(comparisons, change, new, path);
			regressions += change->verdict == KERF_GROWTH_WORSE;
		}
	}
	kerf_profile_set_summary(profile, KERF_DIFF_REGRESSIONS, kerf_uint(regressions));
}

void kerf_diff_growth_conclude(const KerfDiffGrowth *growth, KerfProfile *profile, bool is_all)
{
	const KerfOrderChange *worst = growth->worst;
	g_autofree char *words = NULL, *path = NULL;
	bool names_baseline = growth->changes->len > 1;

	if (!worst || (worst->verdict < KERF_GROWTH_BETTER && !is_all))
		return;
	words = kerf_order_change_describe(worst);
	path = kerf_text_quote(growth->inputs[growth->changes->len].path);
	kerf_profile_set_headline(
		profile, "%s%s%s%s", worst->verdict == KERF_GROWTH_WORSE ? "regression: " : "",
		words, names_baseline ? ", against " : "",
		names_baseline ? growth->inputs[growth->worst_baseline].path : "");
	/* A stored model may have no points behind it. */
	if (!isnan(worst->new->error))
		kerf_profile_set_next(profile, "kerf fit %s%s   (how does it grow?)",
				      *path == '-' ? "./" : "", path);
}
