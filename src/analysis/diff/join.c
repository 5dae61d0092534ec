#include "analysis/diff/join.h"

#define STRING_BLOCK_BYTES 65536

static bool is_metric(const KerfColumn *column)
{
	if (column->key || (column->type != KERF_INTEGER && column->type != KERF_NUMBER))
		return false;
	/* Ids, margins, lines and points in time are numbers, but no amounts. */
	return column->better ||
	       (column->show != KERF_SHOW_BARE && column->show != KERF_SHOW_BARE_IF_KNOWN &&
		column->show != KERF_SHOW_SECONDS && column->show != KERF_SHOW_WHERE_LINE);
}

static bool are_alike(const KerfColumn *new, const KerfColumn *old)
{
	if (new->key || old->key)
		return new->key == old->key &&new->type == old->type;
	return is_metric(old) && g_strcmp0(new->unit, old->unit) == 0;
}

/* Returns whether @table has the same keys, and some metric in the same unit. */
static bool map_columns(const KerfJoin *join, const KerfTable *table, int *numbers)
{
	const KerfSchema *theirs = kerf_table_get_schema(table);
	size_t n_keys = 0, n_shared_keys = 0, n_metrics = 0;

	for (size_t i = 0; i < theirs->n_columns; i++)
		n_keys += theirs->columns[i].key;
	for (size_t i = 0; i < join->schema->n_columns; i++) {
		const KerfColumn *column = &join->schema->columns[i];
		int found = kerf_table_find_column(table, column->name);

		numbers[i] = found >= 0 && are_alike(column, &theirs->columns[found]) ? found : -1;
		n_shared_keys += numbers[i] >= 0 && column->key;
		n_metrics += numbers[i] >= 0 && is_metric(column);
	}
	return n_keys && n_keys == join->keys->len && n_keys == n_shared_keys && n_metrics;
}

static int *get_numbers(const KerfJoin *join, size_t input)
{
	return join->columns + input * join->schema->n_columns;
}

static void add_key(KerfJoin *join, int number)
{
	const KerfColumn *column = &join->schema->columns[number];
	bool is_text = column->type == KERF_STRING;

	g_array_append_val(join->keys, number);
	if (column->show == KERF_SHOW_WHERE_MODULE && is_text)
		join->module = number;
	else if (column->show == KERF_SHOW_WHERE_FILE && is_text)
		join->file = number;
	else if (column->show == KERF_SHOW_WHERE_LINE && column->type == KERF_INTEGER)
		join->line = number;
}

static int rank_as_lead(const KerfColumn *column)
{
	return column->role == KERF_AS_MAIN ? 2 : column->better != KERF_NEITHER;
}

/* A metric counts if all who take part have it, so that none shows as zero for lack of it. */
static void add_metric(KerfJoin *join, int number)
{
	const KerfColumn *columns = join->schema->columns;

	for (size_t input = 0; input < join->n_baselines; input++)
		if (join->tables[input] && get_numbers(join, input)[number] < 0)
			return;
	g_array_append_val(join->metrics, number);
	if (columns[number].role == KERF_AS_WEIGHT)
		join->weight = number;
	if (join->lead < 0 || rank_as_lead(&columns[number]) > rank_as_lead(&columns[join->lead]))
		join->lead = number;
}

KerfJoin *kerf_join_new(const KerfTable *const *tables, size_t n_baselines)
{
	KerfJoin *join = g_new0(KerfJoin, 1);
	const KerfSchema *schema = kerf_table_get_schema(tables[n_baselines]);
	bool has_baseline = false;

	join->schema = schema;
	join->n_baselines = n_baselines;
	join->tables = g_new0(const KerfTable *, n_baselines + 1);
	join->columns = g_new0(int, (n_baselines + 1) * schema->n_columns);
	join->keys = g_array_new(FALSE, FALSE, sizeof(int));
	join->metrics = g_array_new(FALSE, FALSE, sizeof(int));
	join->items = g_array_new(FALSE, FALSE, sizeof(KerfJoined));
	join->rows = g_array_new(FALSE, FALSE, sizeof(size_t));
	join->lead = join->weight = join->module = join->file = join->line = -1;
	for (size_t i = 0; i < schema->n_columns; i++)
		if (schema->columns[i].key)
			add_key(join, (int)i);
	for (size_t input = 0; input <= n_baselines; input++) {
		if (!tables[input] || !map_columns(join, tables[input], get_numbers(join, input)))
			continue;
		join->tables[input] = tables[input];
		has_baseline |= input < n_baselines;
	}
	for (size_t i = 0; has_baseline && i < schema->n_columns; i++)
		if (is_metric(&schema->columns[i]))
			add_metric(join, (int)i);
	return join;
}

void kerf_join_free(KerfJoin *join)
{
	if (!join)
		return;
	g_free(join->tables);
	g_free(join->columns);
	g_array_unref(join->keys);
	g_array_unref(join->metrics);
	g_array_unref(join->items);
	g_array_unref(join->rows);
	g_free(join);
}

static KerfValue get_cell(const KerfJoin *join, size_t input, size_t row, int column)
{
	if (row == KERF_NO_ROW || column < 0)
		return kerf_null();
	return kerf_table_get(join->tables[input], row, get_numbers(join, input)[column]);
}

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
			KerfValue value = get_cell(join, input, row, column);

			if (!is_place(join, column))
				append_key(key, value);
			else if (column == join->file)
				identity.file = value.string ?: "";
			else if (column == join->line)
				identity.line = fmax(kerf_value_to_double(value), 0);
			else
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

/* A change in a mean counts as often as it happened on both sides, or on the one that has it. */
static double measure_impact(const KerfJoin *join, const KerfJoined *item, size_t baseline)
{
	size_t last = join->n_baselines;
	double old = kerf_value_to_double(kerf_join_get(join, item, baseline, join->lead));
	double new = kerf_value_to_double(kerf_join_get(join, item, last, join->lead));
	double times = fmin(kerf_value_to_double(kerf_join_get(join, item, baseline, join->weight)),
			    kerf_value_to_double(kerf_join_get(join, item, last, join->weight)));

	return fabs((isnan(new) ? 0 : new) - (isnan(old) ? 0 : old)) * (isnan(times) ? 1 : times);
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
	return get_cell(join, input, get_rows(join, item->slot)[input], column);
}

KerfValue kerf_join_get_change(const KerfJoin *join, const KerfJoined *item, size_t baseline,
			       int column)
{
	double old = kerf_value_to_double(kerf_join_get(join, item, baseline, column));
	double new = kerf_value_to_double(kerf_join_get(join, item, join->n_baselines, column));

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

		if (!is_place(join, column) && value.kind != KERF_VALUE_NULL)
			g_string_append_printf(name, "%s%s", name->len ? " / " : "",
					       kerf_value_to_text(value, buffer));
	}
	return g_string_free(name, FALSE);
}
