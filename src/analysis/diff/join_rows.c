/* The rows of a join: which belong together, and how much they differ. */
#include "analysis/diff/join.h"

#define STRING_BLOCK_BYTES 65536

static size_t *get_rows(const KerfJoin *join, size_t slot)
{
	return &g_array_index(join->rows, size_t, slot * (join->n_baselines + 1));
}

static bool is_place(const KerfJoin *join, int column)
{
	KerfColumnRole role = join->schema->columns[column].role;

	return role == KERF_AS_MODULE ||
	       (role != KERF_AS_EXACT &&
		(column == join->module || column == join->file || column == join->line));
}

/* With its length, so that no two lists of values give the same text. */
static void append_key(GString *key, KerfValue value)
{
	char buffer[KERF_VALUE_TEXT_SIZE];
	const char *text = kerf_value_to_text(value, buffer);

	g_string_append_printf(key, "%zu:%s", strlen(text) + (value.kind != KERF_VALUE_NULL), text);
}

static GArray *identify_rows(const KerfJoin *join, size_t input, GStringChunk *strings)
{
	GArray *identities = g_array_new(FALSE, FALSE, sizeof(KerfIdentity));
	g_autoptr(GString) key = g_string_new(NULL);
	g_autoptr(GString) modules = g_string_new(NULL);

	for (size_t row = 0; row < kerf_table_count_rows(join->tables[input]); row++) {
		KerfIdentity identity = { .file = "" };

		g_string_truncate(key, 0);
		g_string_truncate(modules, 0);
		for (guint i = 0; i < join->keys->len; i++) {
			int column = g_array_index(join->keys, int, i);
			KerfValue value = kerf_join_get_cell(join, input, row, column);

			if (!is_place(join, column))
				append_key(key, value);
			else if (column == join->file)
				identity.file = value.string ?: "";
			else if (column == join->line)
				identity.line = fmax(kerf_value_to_double(value), 0);
			else if (value.kind != KERF_VALUE_NULL)
				append_key(modules, value);
		}
		identity.key = g_string_chunk_insert(strings, key->str);
		identity.module = g_string_chunk_insert_const(strings, modules->str);
		g_array_append_val(identities, identity);
	}
	return identities;
}

static void add_item(KerfJoin *join, size_t input, size_t row)
{
	KerfJoined item = { .input = input, .slot = join->items->len };

	g_array_append_val(join->items, item);
	for (size_t i = 0; i <= join->n_baselines; i++) {
		size_t own = i == input ? row : KERF_NO_ROW;

		g_array_append_val(join->rows, own);
	}
}

/* @gone are the items after those of @new. What several baselines have lost is one item. */
static void add_baseline(KerfJoin *join, size_t input, GArray *old, GArray *new, GArray *gone)
{
	g_autoptr(GArray) left = g_array_new(FALSE, FALSE, sizeof(KerfIdentity));
	g_autoptr(GArray) left_rows = g_array_new(FALSE, FALSE, sizeof(size_t));

	kerf_identities_match(old, new, &join->doubts);
	for (size_t row = 0; row < old->len; row++) {
		const KerfIdentity *identity = &g_array_index(old, KerfIdentity, row);

		if (identity->partner != KERF_NO_ROW) {
			get_rows(join, identity->partner)[input] = row;
			continue;
		}
		g_array_append_vals(left, identity, 1);
		g_array_append_val(left_rows, row);
	}
	kerf_identities_match(left, gone, &join->doubts);
	for (guint i = 0; i < left->len; i++) {
		const KerfIdentity *identity = &g_array_index(left, KerfIdentity, i);
		size_t row = g_array_index(left_rows, size_t, i);

		if (identity->partner != KERF_NO_ROW) {
			get_rows(join, new->len + identity->partner)[input] = row;
			continue;
		}
		add_item(join, input, row);
		g_array_append_vals(gone, identity, 1);
	}
}

static double get_number(const KerfJoin *join, const KerfJoined *item, size_t input, int column)
{
	return kerf_value_to_double(kerf_join_get(join, item, input, column));
}

/*
 * A change in a mean counts as often as it happened on both sides, or on the one that has it. A
 * missing row is zero, but a null in a row is unknown, and gives NaN.
 */
static double measure_impact(const KerfJoin *join, const KerfJoined *item, size_t baseline)
{
	size_t last = join->n_baselines;
	double old = kerf_join_has(join, item, baseline)
			     ? get_number(join, item, baseline, join->lead)
			     : 0;
	double new = kerf_join_has(join, item, last) ? get_number(join, item, last, join->lead) : 0;
	double times = fmin(get_number(join, item, baseline, join->weight),
			    get_number(join, item, last, join->weight));

	return fabs(new - old) * (isnan(times) ? 1 : times);
}

static void weigh(const KerfJoin *join, KerfJoined *item)
{
	for (size_t baseline = 0; baseline < join->n_baselines; baseline++) {
		double impact = join->tables[baseline] ? measure_impact(join, item, baseline) : 0;

		if (impact > item->impact) {
			item->impact = impact;
			item->baseline = baseline;
		}
	}
}

static int compare_impacts(const void *a, const void *b)
{
	double first = ((const KerfJoined *)a)->impact, second = ((const KerfJoined *)b)->impact;

	return (first < second) - (first > second);
}

void kerf_join_match(KerfJoin *join)
{
	g_autoptr(GStringChunk) strings = g_string_chunk_new(STRING_BLOCK_BYTES);
	g_autoptr(GArray) new = identify_rows(join, join->n_baselines, strings);
	g_autoptr(GArray) gone = g_array_new(FALSE, FALSE, sizeof(KerfIdentity));

	for (size_t row = 0; row < new->len; row++)
		add_item(join, join->n_baselines, row);
	for (size_t input = 0; input < join->n_baselines; input++) {
		g_autoptr(GArray) old =
			join->tables[input] ? identify_rows(join, input, strings) : NULL;

		if (old)
			add_baseline(join, input, old, new, gone);
	}
	for (guint i = 0; i < join->items->len; i++)
		weigh(join, &g_array_index(join->items, KerfJoined, i));
	g_array_sort(join->items, compare_impacts);
}

bool kerf_join_has(const KerfJoin *join, const KerfJoined *item, size_t input)
{
	return get_rows(join, item->slot)[input] != KERF_NO_ROW;
}

KerfValue kerf_join_get(const KerfJoin *join, const KerfJoined *item, size_t input, int column)
{
	return kerf_join_get_cell(join, input, get_rows(join, item->slot)[input], column);
}

KerfValue kerf_join_get_change(const KerfJoin *join, const KerfJoined *item, size_t baseline,
			       int column)
{
	double old = get_number(join, item, baseline, column);
	double new = get_number(join, item, join->n_baselines, column);

	return kerf_real(old == new ? 0 : 100 * (new - old) / old);
}

const char *kerf_join_get_status(const KerfJoin *join, const KerfJoined *item, size_t baseline)
{
	if (!kerf_join_has(join, item, join->n_baselines))
		return "gone";
	return kerf_join_has(join, item, baseline) ? NULL : "new";
}

char *kerf_join_format_name(const KerfJoin *join, const KerfJoined *item)
{
	GString *name = g_string_new(NULL);
	char buffer[KERF_VALUE_TEXT_SIZE];

	for (guint i = 0; i < join->keys->len; i++) {
		int column = g_array_index(join->keys, int, i);
		KerfValue value = kerf_join_get(join, item, item->input, column);

		if (is_place(join, column) || value.kind == KERF_VALUE_NULL)
			continue;
		g_string_append(name, name->len ? " / " : "");
		if (value.kind != KERF_VALUE_STRING)
			g_string_append_printf(name, "%s ", join->schema->columns[column].name);
		g_string_append(name, kerf_value_to_text(value, buffer));
	}
	return g_string_free(name, FALSE);
}
