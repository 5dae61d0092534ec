/* The columns of a join: which are keys, and which metrics the inputs share. */
#include "analysis/diff/join.h"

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

KerfValue kerf_join_get_cell(const KerfJoin *join, size_t input, size_t row, int column)
{
	if (row == KERF_NO_ROW || column < 0)
		return kerf_null();
	return kerf_table_get(join->tables[input], row, get_numbers(join, input)[column]);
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

bool kerf_join_has_any(const KerfJoin *join, int column)
{
	for (size_t input = 0; input <= join->n_baselines; input++)
		for (size_t row = 0;
		     join->tables[input] && row < kerf_table_count_rows(join->tables[input]); row++)
			if (fabs(kerf_value_to_double(
				    kerf_join_get_cell(join, input, row, column))) > 0)
				return true;
	return false;
}

bool kerf_join_is_integer(const KerfJoin *join, int column)
{
	for (size_t input = 0; input <= join->n_baselines; input++) {
		const KerfTable *table = join->tables[input];

		if (table &&
		    kerf_table_get_schema(table)->columns[get_numbers(join, input)[column]].type !=
			    KERF_INTEGER)
			return false;
	}
	return true;
}

/* A column that was not measured, such as times where there are only samples, comes last. */
static int rank_as_lead(const KerfJoin *join, int number)
{
	const KerfColumn *column = &join->schema->columns[number];

	if (!kerf_join_has_any(join, number))
		return -1;
	return column->role == KERF_AS_MAIN ? 2 : column->better != KERF_NEITHER;
}

/* A metric counts if all who take part have it, so that none shows as zero for lack of it. */
static void add_metric(KerfJoin *join, int number)
{

	for (size_t input = 0; input < join->n_baselines; input++)
		if (join->tables[input] && get_numbers(join, input)[number] < 0)
			return;
	g_array_append_val(join->metrics, number);
	if (join->schema->columns[number].role == KERF_AS_WEIGHT)
		join->weight = number;
	if (join->lead < 0 || rank_as_lead(join, number) > rank_as_lead(join, join->lead))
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
