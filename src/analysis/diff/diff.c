/* Chooses the tables to compare, and says why where there are none. */
#include "analysis/diff/diff.h"

#include "analysis/diff/comparisons.h"
#include "analysis/diff/conclusion.h"
#include "analysis/diff/growth.h"
#include "analysis/diff/repeats.h"
#include "analysis/diff/view.h"
#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

/* Each takes 162 bytes. */
#define MAX_COMPARISONS 10000000

typedef struct {
	const KerfDiffInput *inputs;
	size_t n_baselines;
	KerfProfile *profile;
	GPtrArray *joins;
	const KerfDiffGrowth *growth;   /* NULL if orders are not compared */
	const KerfDiffRepeats *repeats; /* likewise */
} Diff;

static KerfCompare get_hint(const KerfTable *table)
{
	const KerfSchema *schema = kerf_table_get_schema(table);

	return g_str_equal(schema->name, kerf_comparisons_schema.name) ? KERF_COMPARE_NEVER
								       : schema->compare;
}

/* A report has a table for each source, so an empty one means that nothing was measured. */
static const KerfTable *get_filled(const KerfDiffInput *input, const char *name)
{
	const KerfTable *table = kerf_profile_get_table(input->profile, name);

	return table && kerf_table_count_rows(table) ? table : NULL;
}

static KerfCompare get_strictest_hint(const Diff *diff, const char *name)
{
	KerfCompare strictest = KERF_COMPARE_NORMAL;

	for (size_t i = 0; i <= diff->n_baselines; i++) {
		const KerfTable *table = kerf_profile_get_table(diff->inputs[i].profile, name);

		if (table && get_hint(table) > strictest)
			strictest = get_hint(table);
	}
	return strictest;
}

/* The names of the tables that have rows, and no hint above @most. Sanitized. */
static char *list_tables(const KerfDiffInput *input, KerfCompare most)
{
	g_autoptr(GString) names = g_string_new(NULL);

	for (guint i = 0; i < input->profile->tables->len; i++) {
		const KerfTable *table = input->profile->tables->pdata[i];

		if (kerf_table_count_rows(table) && get_hint(table) <= most)
			g_string_append_printf(names, "%s%s", names->len ? ", " : "",
					       kerf_table_get_schema(table)->name);
	}
	return kerf_text_sanitize(names->len ? names->str : "nothing to compare");
}

static void note_omissions(const Diff *diff, const KerfJoin *join, const KerfTable *const *tables)
{
	const char *name = join->schema->name;

	for (size_t i = 0; i < diff->n_baselines; i++) {
		if (!tables[i])
			kerf_profile_add_note(diff->profile, "%s has no %s to compare",
					      diff->inputs[i].path, name);
		else if (!join->tables[i])
			kerf_profile_add_note(diff->profile,
					      "%s of %s is left out: it needs the same key as the "
					      "new one, and a metric in the same unit",
					      name, diff->inputs[i].path);
	}
}

static void add_join(const Diff *diff, const char *name)
{
	g_autofree const KerfTable **tables = g_new0(const KerfTable *, diff->n_baselines + 1);
	g_autoptr(KerfJoin) join = NULL;

	for (size_t i = 0; i <= diff->n_baselines; i++)
		tables[i] = get_filled(&diff->inputs[i], name);
	join = kerf_join_new(tables, diff->n_baselines);
	note_omissions(diff, join, tables);
	if (join->lead >= 0)
		g_ptr_array_add(diff->joins, g_steal_pointer(&join));
}

static bool is_joined(const Diff *diff, const char *name)
{
	for (guint i = 0; i < diff->joins->len; i++)
		if (g_str_equal(((const KerfJoin *)diff->joins->pdata[i])->schema->name, name))
			return true;
	return false;
}

static bool join_named(const Diff *diff, const char *name, GError **error)
{
	const KerfDiffInput *new = &diff->inputs[diff->n_baselines];
	g_autofree char *choice = list_tables(new, KERF_COMPARE_ON_REQUEST);

	if (!get_filled(new, name))
		return kerf_fail(error,
				 "cannot compare the table \"%s\"" KERF_CAUSE
				 "%s has no rows in such a table; it has %s" KERF_FIX
				 "name one of those, or leave out --table",
				 name, new->path, choice);
	if (get_strictest_hint(diff, name) == KERF_COMPARE_NEVER)
		return kerf_fail(error,
				 "cannot compare the table \"%s\"" KERF_CAUSE
				 "its rows have no counterparts in another run" KERF_FIX
				 "see each side with kerf report --table %s",
				 name, name);
	add_join(diff, name);
	return is_joined(diff, name) ||
	       kerf_fail(error,
			 "cannot compare the table \"%s\"" KERF_CAUSE
			 "no baseline has rows in it with the same key and units" KERF_FIX
			 "record all inputs with the same options",
			 name);
}

static void join_all(const Diff *diff)
{
	const KerfDiffInput *new = &diff->inputs[diff->n_baselines];

	/* The new input comes first, as its order is that of the result. */
	for (size_t input = diff->n_baselines + 1; input--;) {
		const GPtrArray *tables = diff->inputs[input].profile->tables;

		for (guint i = 0; i < tables->len; i++) {
			const char *name = kerf_table_get_schema(tables->pdata[i])->name;

			if (!kerf_table_count_rows(tables->pdata[i]) ||
			    g_str_equal(name, KERF_DIFF_ORDERS) ||
			    get_strictest_hint(diff, name) >= KERF_COMPARE_ON_REQUEST)
				continue;
			if (input == diff->n_baselines)
				add_join(diff, name);
			else if (!get_filled(new, name))
				kerf_profile_add_note(diff->profile, "%s has no %s to compare",
						      new->path, name);
		}
	}
}

static bool check_baseline(const Diff *diff, size_t baseline, GError **error)
{
	const KerfDiffInput *old = &diff->inputs[baseline], *new = &diff->inputs[diff->n_baselines];
	g_autofree char *had = list_tables(old, KERF_COMPARE_IN_FULL);
	g_autofree char *has = list_tables(new, KERF_COMPARE_IN_FULL);

	for (guint i = 0; i < diff->joins->len; i++) {
		const KerfJoin *join = diff->joins->pdata[i];

		if (join->tables[baseline])
			return true;
	}
	return kerf_diff_growth_covers(diff->growth, baseline) ||
	       kerf_diff_repeats_cover(diff->repeats, baseline) ||
	       kerf_fail(error,
			 "%s and %s have no table in common, with the same key and units" KERF_CAUSE
			 "the first has %s; the second has %s" KERF_FIX
			 "record both with the same options, and select a part that both have",
			 old->path, new->path, had, has);
}

static bool match_rows(const Diff *diff, GError **error)
{
	uint64_t count = 0;

	for (guint i = 0; i < diff->joins->len; i++) {
		KerfJoin *join = diff->joins->pdata[i];

		kerf_join_match(join);
		count += diff->n_baselines * join->items->len * join->metrics->len;
	}
	return count <= MAX_COMPARISONS ||
	       kerf_fail(error,
			 "too much to compare" KERF_CAUSE
			 "rows, metrics and baselines multiply to %s, and the limit is %s" KERF_FIX
			 "give fewer baselines, or choose with --table",
			 kerf_format_count(count).text, kerf_format_count(MAX_COMPARISONS).text);
}

static bool is_own_table(const char *name)
{
	return g_str_equal(name, kerf_comparisons_schema.name) ||
	       g_str_equal(name, KERF_DIFF_VERDICTS);
}

static bool names_any(const char *const *names)
{
	while (names && *names && is_own_table(*names))
		names++;
	return names && *names;
}

static bool check_orders(const Diff *diff, GError **error)
{
	for (size_t i = 0; i < diff->n_baselines; i++)
		if (kerf_diff_growth_covers(diff->growth, i))
			return true;
	return kerf_fail(error,
			 "cannot compare orders of growth" KERF_CAUSE
			 "no name has 3 sizes or a model on both sides" KERF_FIX
			 "record both with --trace 'SITE@argN', where that argument is the size");
}

static bool choose_tables(const Diff *diff, const char *const *names, GError **error)
{
	if (!names_any(names))
		join_all(diff);
	for (; names && *names; names++) {
		if (is_own_table(*names) || is_joined(diff, *names))
			continue;
		if (g_str_equal(*names, KERF_DIFF_ORDERS) ? !check_orders(diff, error)
							  : !join_named(diff, *names, error))
			return false;
	}
	for (size_t i = 0; i < diff->n_baselines; i++)
		if (!check_baseline(diff, i, error))
			return false;
	return true;
}

KerfProfile *kerf_diff_make(const KerfDiffInput *inputs, size_t count, const char *const *tables,
			    double threshold_pct, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("diff");
	g_autoptr(GPtrArray) joins = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_join_free);
	KerfTable *comparisons = kerf_profile_add_table(profile, &kerf_comparisons_schema);
	bool has_orders = !names_any(tables) || g_strv_contains(tables, KERF_DIFF_ORDERS);
	g_autoptr(KerfDiffGrowth) growth =
		has_orders ? kerf_diff_growth_new(inputs, count - 1) : NULL;
	g_autoptr(KerfDiffRepeats) repeats =
		names_any(tables) ? NULL : kerf_diff_repeats_new(inputs, count - 1, threshold_pct);
	Diff diff = { inputs, count - 1, profile, joins, growth, repeats };

	g_assert(count >= 2 && count - 1 <= KERF_DIFF_MAX_BASELINES);
	if (!choose_tables(&diff, tables, error) || !match_rows(&diff, error))
		return NULL;
	if (repeats)
		kerf_diff_repeats_add(repeats, profile, comparisons);
	if (growth)
		kerf_diff_growth_add(growth, profile, comparisons);
	for (guint i = 0; i < joins->len; i++) {
		const KerfJoin *join = joins->pdata[i];
		/* Counts that are all as they were, after a table that has the answer. */
		bool is_dull = i && !join->schema->columns[join->lead].better &&
			       !(kerf_join_get_item(join, 0)->impact > 0);

		kerf_comparisons_add(comparisons, join, inputs);
		kerf_table_set_on_request(kerf_diff_add_view(profile, join), is_dull);
	}
	kerf_diff_conclude(profile, joins, inputs, count - 1);
	if (growth)
		kerf_diff_growth_conclude(growth, profile, !joins->len);
	if (repeats)
		kerf_diff_repeats_conclude(repeats, profile);
	return g_steal_pointer(&profile);
}

void kerf_diff_add_flames(KerfProfile *profile, const KerfDiffInput *inputs, size_t count)
{
	g_autoptr(GPtrArray) joins = g_ptr_array_new_with_free_func((GDestroyNotify)kerf_join_free);
	const GPtrArray *tables = inputs[count - 1].profile->tables;

	for (guint i = 0; i < tables->len; i++) {
		const KerfSchema *schema = kerf_table_get_schema(tables->pdata[i]);

		if (schema->view == KERF_VIEW_FLAME && kerf_table_count_rows(tables->pdata[i]) &&
		    !kerf_profile_get_table(profile, schema->name))
			add_join(&(Diff){ inputs, count - 1, profile, .joins = joins },
				 schema->name);
	}
	for (guint i = 0; i < joins->len; i++) {
		kerf_join_match(joins->pdata[i]);
		kerf_diff_add_view(profile, joins->pdata[i]);
	}
}
