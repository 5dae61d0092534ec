#include "analysis/fit/orders.h"

#include "analysis/fit/models.h"
#include "analysis/fit/phrase.h"
#include "analysis/fit/series.h"
#include "profile/cells.h"

static void add_growth(KerfOrders *orders, const char *name, KerfGrowth growth)
{
	g_hash_table_insert(orders->growths, g_strdup(name), g_memdup2(&growth, sizeof(growth)));
}

static void add_stored(KerfOrders *orders, const KerfTable *models, size_t row)
{
	KerfFormula formula = { kerf_model_find(kerf_cells_get_text(models, row, "model")),
				{ kerf_cells_get_number(models, row, "b0"),
				  kerf_cells_get_number(models, row, "b1"),
				  kerf_cells_get_number(models, row, "b2") } };
	double start = kerf_cells_get_number(models, row, "x_start");
	double end = kerf_cells_get_number(models, row, "x_end");

	if (kerf_cells_get_number(models, row, "best") == 1 && formula.model != KERF_MODELS &&
	    start < end && isfinite(kerf_formula_evaluate(&formula, end)))
		add_growth(orders, kerf_cells_get_text(models, row, "name"),
			   kerf_growth_from_formula(
				   &formula, kerf_cells_get_number(models, row, "r2"), start, end));
}

static bool add_measured(KerfOrders *orders, const KerfProfile *profile, const KerfAxisNames *names,
			 GError **error)
{
	g_autoptr(KerfAxes) axes = kerf_axes_choose(profile, names, true, error);
	g_autoptr(GPtrArray) all = axes ? kerf_series_gather(axes, NULL, error) : NULL;

	if (!all)
		return false;
	orders->unit = g_strdup(kerf_axes_get_column(axes, axes->y)->unit);
	orders->is_gain = kerf_axes_get_column(axes, axes->y)->better == KERF_HIGHER;
	for (guint i = 0; i < all->len; i++) {
		const KerfSeries *series = all->pdata[i];
		KerfChoice choice;

		if (kerf_series_can_be_fitted(series) &&
		    kerf_choice_make(kerf_series_get_data(series), KERF_ALL_MODELS, &choice))
			add_growth(orders, series->name, kerf_growth_from_choice(&choice));
	}
	return true;
}

KerfOrders *kerf_orders_find(const KerfProfile *profile, const KerfAxisNames *names, GError **error)
{
	const KerfTable *models = kerf_profile_get_table(profile, kerf_models_schema.name);
	g_autoptr(KerfOrders) orders = g_new0(KerfOrders, 1);

	orders->growths = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	if (names)
		return add_measured(orders, profile, names, error) ? g_steal_pointer(&orders)
								   : NULL;
	for (size_t row = 0; row < kerf_cells_count_rows(models); row++)
		add_stored(orders, models, row);
	add_measured(orders, profile, &(KerfAxisNames){ 0 }, NULL);
	return g_steal_pointer(&orders);
}

void kerf_orders_free(KerfOrders *orders)
{
	if (!orders)
		return;
	g_hash_table_unref(orders->growths);
	g_free(orders->unit);
	g_free(orders);
}

static int compare_changes(const void *a, const void *b)
{
	const KerfOrderChange *left = a, *right = b;
	double excess =
		fabs(right->new_cost - right->old_cost) - fabs(left->new_cost - left->old_cost);

	if (left->verdict != right->verdict)
		return (int)right->verdict - (int)left->verdict;
	return (excess > 0) - (excess < 0) ?: strcmp(left->name, right->name);
}

GArray *kerf_orders_compare(const KerfOrders *old, const KerfOrders *new)
{
	GArray *changes = g_array_new(FALSE, FALSE, sizeof(KerfOrderChange));
	KerfOrderChange change;
	GHashTableIter names;

	if (old->unit && new->unit && !g_str_equal(old->unit, new->unit))
		return changes;
	g_hash_table_iter_init(&names, new->growths);
	while (g_hash_table_iter_next(&names, (gpointer *)&change.name, (gpointer *)&change.new)) {
		change.old = g_hash_table_lookup(old->growths, change.name);
		if (!change.old)
			continue;
		change.verdict = new->is_gain ? kerf_growth_compare(change.new, change.old)
					      : kerf_growth_compare(change.old, change.new);
		change.x = fmin(change.old->x_end, change.new->x_end);
		change.old_cost = kerf_formula_evaluate(&change.old->formula, change.x);
		change.new_cost = kerf_formula_evaluate(&change.new->formula, change.x);
		g_array_append_val(changes, change);
	}
	g_array_sort(changes, compare_changes);
	return changes;
}

char *kerf_order_change_describe(const KerfOrderChange *change)
{
	g_autofree char *old = kerf_phrase_order(change->old),
			*new = kerf_phrase_order(change->new);

	if (change->verdict == KERF_GROWTH_SAME)
		return g_strdup_printf("%s is still %s", change->name, new);
	return g_strdup_printf(
		"%s %s from %s to %s", change->name,
		change->verdict == KERF_GROWTH_INCONCLUSIVE ? "may have gone" : "went", old, new);
}
