#include "exchange/stacks/folded_tables.h"

#include "analysis/catalog.h"
#include "base/units.h"
#include "profile/cells.h"

typedef struct {
	double self, total;
	const char *last_stack; /* the one that last counted it, so that recursion counts once */
} Function;

#define SHARE .type = KERF_NUMBER, .unit = "%", .better = KERF_LOWER
#define COUNT(kind) .type = (kind), .better = KERF_LOWER, .show = KERF_SHOW_SIGNIFICANT

static bool is_whole(double count)
{
	return count == floor(count) && count < 0x1p63;
}

static gboolean has_fraction(gpointer stack G_GNUC_UNUSED, gpointer value, gpointer sum)
{
	const KerfFoldedCounts *counts = value;

	*(double *)sum += counts->weight;
	return !is_whole(counts->weight) || !is_whole(counts->first_weight) ||
	       !is_whole(*(double *)sum);
}

static KerfTable *add_function_table(KerfProfile *profile, KerfType type)
{
	const KerfColumn columns[] = {
		KERF_FUNCTION_COLUMNS,
		{ "samples", COUNT(type), .additive = true, .role = KERF_AS_MAIN },
		{ "self_pct", SHARE, .additive = true },
		{ "total_samples", COUNT(type), .role = KERF_AS_MAIN },
		{ "total_pct", SHARE },
	};

	return kerf_profile_add_table(
		profile, &(KerfSchema){ "functions", KERF_COLUMNS(columns), .title = "Functions" });
}

static KerfTable *add_stack_table(KerfProfile *profile, KerfType type, bool has_first_weights)
{
	const KerfColumn columns[] = {
		{ "stack", .type = KERF_STRING, .key = true },
		{ "weight", COUNT(type), .heading = "samples", .additive = true },
		{ "first_weight", COUNT(type), .heading = "first count", .additive = true },
	};
	KerfSchema schema = {
		.name = "stacks",
		.columns = columns,
		.n_columns = G_N_ELEMENTS(columns) - !has_first_weights,
		.view = KERF_VIEW_FLAME,
		.title = "Stacks",
		.on_request = true,
		.compare = KERF_COMPARE_ON_REQUEST,
	};

	return kerf_profile_add_table(profile, &schema);
}

static KerfValue count_value(double count)
{
	return is_whole(count) ? kerf_rounded(count) : kerf_real(count);
}

static void add_frames(GHashTable *functions, const char *stack, double weight)
{
	g_autofree char *copy = g_strdup(stack);

	for (char *rest = copy; rest;) {
		const char *frame = strsep(&rest, ";");
		const char *name = *frame ? frame : KERF_FRAME_UNKNOWN;
		Function *function = g_hash_table_lookup(functions, name);

		if (!function)
			g_hash_table_insert(functions, g_strdup(name),
					    function = g_new0(Function, 1));
		function->total += function->last_stack == stack ? 0 : weight;
		function->last_stack = stack;
		function->self += rest ? 0 : weight;
	}
}

static void report_functions(GHashTable *functions, double all, KerfTable *table)
{
	GHashTableIter each;
	gpointer name, value;

	g_hash_table_iter_init(&each, functions);
	while (g_hash_table_iter_next(&each, &name, &value)) {
		const Function *function = value;

		kerf_table_add(table, kerf_string(name), kerf_null(), kerf_null(), kerf_null(),
			       count_value(function->self), kerf_real(100 * function->self / all),
			       count_value(function->total),
			       kerf_real(100 * function->total / all));
	}
	kerf_table_sort(table, "name", KERF_ASCENDING);
	kerf_table_sort(table, "total_samples", KERF_DESCENDING);
	kerf_table_sort(table, "samples", KERF_DESCENDING);
}

void kerf_folded_report(GHashTable *stacks, bool has_first_weights, KerfProfile *profile)
{
	KerfType type = g_hash_table_find(stacks, has_fraction, &(double){ 0 }) ? KERF_NUMBER
										: KERF_INTEGER;
	g_autoptr(GHashTable) functions =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
	KerfTable *by_function = add_function_table(profile, type);
	KerfTable *by_stack = add_stack_table(profile, type, has_first_weights);
	GHashTableIter each;
	gpointer stack, value;
	double all = 0;

	g_hash_table_iter_init(&each, stacks);
	while (g_hash_table_iter_next(&each, &stack, &value)) {
		const KerfFoldedCounts *counts = value;
		KerfValue row[] = { kerf_string(stack), count_value(counts->weight),
				    count_value(counts->first_weight) };

		kerf_table_add_row(by_stack, row, kerf_table_get_schema(by_stack)->n_columns);
		add_frames(functions, stack, counts->weight);
		all += counts->weight;
	}
	kerf_table_sort(by_stack, "stack", KERF_ASCENDING);
	kerf_table_sort(by_stack, "weight", KERF_DESCENDING);
	report_functions(functions, all, by_function);
	kerf_profile_set_summary(profile, "samples", count_value(all));
	if (all > 0)
		kerf_profile_set_headline(
			profile, "%s takes %s of %s samples",
			kerf_cells_get_text(by_function, 0, "name"),
			kerf_format_percent(kerf_cells_get_number(by_function, 0, "self_pct")).text,
			kerf_format_significant(all).text);
	else
		kerf_profile_set_headline(profile, "every stack has a count of 0");
}
