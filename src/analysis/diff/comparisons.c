#include "analysis/diff/comparisons.h"

#define CHANGE .type = KERF_NUMBER, .unit = "%"

static const KerfColumn columns[] = {
	{ "job", .type = KERF_STRING, .key = true, .show = KERF_SHOW_IF_ANY },
	{ "name", .type = KERF_STRING, .key = true },
	{ "metric", .type = KERF_STRING, .key = true },
	{ "verdict", .type = KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "old", .type = KERF_NUMBER, .show = KERF_SHOW_ROW_UNIT },
	{ "new", .type = KERF_NUMBER, .show = KERF_SHOW_ROW_UNIT },
	{ "change_pct", CHANGE, .show = KERF_SHOW_SIGNED },
	{ "low_pct", CHANGE, .show = KERF_SHOW_IF_ANY },
	{ "high_pct", CHANGE, .show = KERF_SHOW_IF_ANY },
	{ "pairs", .type = KERF_INTEGER, .show = KERF_SHOW_IF_ANY },
	{ "unit", .type = KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "better", .type = KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "status", .type = KERF_STRING, .show = KERF_SHOW_IF_ANY },
	{ "table", .type = KERF_STRING, .key = true },
	{ "baseline", .type = KERF_STRING, .key = true },
	{ "module", .type = KERF_STRING, .key = true, .show = KERF_SHOW_WHERE_MODULE },
	{ "file", .type = KERF_STRING, .key = true, .show = KERF_SHOW_WHERE_FILE },
	{ "line", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_WHERE_LINE },
};

const KerfSchema kerf_comparisons_schema = {
	.name = "comparisons",
	KERF_COLUMNS(columns),
	.title = "Comparisons",
	.on_request = true,
	.compare = KERF_COMPARE_NEVER,
};

static void add_metrics(KerfTable *comparisons, const KerfJoin *join, const KerfJoined *item,
			size_t baseline, const char *path)
{
	g_autofree char *name = kerf_join_format_name(join, item);
	const char *verdict = kerf_join_has(join, item, baseline) ? NULL : "new";

	for (guint i = 0; i < join->metrics->len; i++) {
		int metric = g_array_index(join->metrics, int, i);
		const KerfColumn *column = &join->schema->columns[metric];
		KerfValue old = kerf_join_get(join, item, baseline, metric);
		KerfValue new = kerf_join_get(join, item, join->n_baselines, metric);

		if (old.kind == KERF_VALUE_NULL && new.kind == KERF_VALUE_NULL)
			continue;
		kerf_table_add(comparisons, kerf_null(), kerf_string(name),
			       kerf_string(column->name), kerf_string(verdict), old, new,
			       kerf_join_get_change(join, item, baseline, metric), kerf_null(),
			       kerf_null(), kerf_null(), kerf_string(column->unit),
			       kerf_string(kerf_better_get_name(column->better)),
			       kerf_string(kerf_join_get_status(join, item, baseline)),
			       kerf_string(join->schema->name), kerf_string(path),
			       kerf_join_get(join, item, item->input, join->module),
			       kerf_join_get(join, item, item->input, join->file),
			       kerf_join_get(join, item, item->input, join->line));
	}
}

void kerf_comparisons_add(KerfTable *comparisons, const KerfJoin *join, const KerfDiffInput *inputs)
{
	for (guint i = 0; i < join->items->len; i++)
		for (size_t baseline = 0; baseline < join->n_baselines; baseline++)
			if (join->tables[baseline])
				add_metrics(comparisons, join, kerf_join_get_item(join, i),
					    baseline, inputs[baseline].path);
}

void kerf_comparisons_add_order(KerfTable *comparisons, const KerfOrderChange *change,
				const KerfOrders *new, const char *baseline)
{
	kerf_table_add(comparisons, kerf_null(), kerf_string(change->name), kerf_string("order"),
		       kerf_string(kerf_growth_verdict_get_name(change->verdict)),
		       kerf_real(change->old_cost), kerf_real(change->new_cost),
		       kerf_real(100 * (change->new_cost / change->old_cost - 1)), kerf_null(),
		       kerf_null(), kerf_null(), kerf_string(new->unit),
		       kerf_string(new->is_gain ? "higher" : "lower"), kerf_null(),
		       kerf_string(KERF_DIFF_ORDERS), kerf_string(baseline), kerf_null(),
		       kerf_null(), kerf_null());
}

void kerf_comparisons_add_verdict(KerfTable *comparisons, const KerfComparison *one,
				  const char *baseline)
{
	kerf_table_add(
		comparisons, kerf_null(), kerf_string(one->name), kerf_string(one->figure->metric),
		kerf_string(kerf_verdict_names[one->verdict]), kerf_real(one->old),
		kerf_real(one->new), kerf_change_pct(one->shift.estimate),
		kerf_change_pct(one->shift.low), kerf_change_pct(one->shift.high), kerf_null(),
		kerf_string(one->figure->unit),
		kerf_string(kerf_better_get_name(one->figure->better)),
		kerf_string(one->verdict == KERF_VERDICT_NEW ? "new" : "unpaired"),
		kerf_string("runs"), kerf_string(baseline), kerf_null(), kerf_null(), kerf_null());
}
