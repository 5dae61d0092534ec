#include "profile/table.h"

#define WINDOW_ROWS 256
#define STRING_BLOCK_BYTES 4096

/* A KerfValue without its padding. */
typedef struct __attribute__((packed)) {
	uint64_t bits;
	uint8_t kind;
} Cell;

struct KerfTable {
	KerfSchema schema;
	GArray *rows;                  /* each element is schema.n_columns cells */
	GStringChunk *names, *strings; /* the schema's and the rows' */
	KerfRowSource source;
	bool is_drained;
	GError *error; /* the source's */
};

static const char *keep(KerfTable *table, const char *text)
{
	return text ? g_string_chunk_insert_const(table->names, text) : NULL;
}

static Cell *get_row(const KerfTable *table, size_t row)
{
	return (Cell *)table->rows->data + row * table->schema.n_columns;
}

static KerfValue unpack(Cell cell)
{
	return (KerfValue){ .kind = cell.kind, .uint = cell.bits };
}

KerfTable *kerf_table_new(const KerfSchema *schema)
{
	g_assert(schema->n_columns > 0);

	KerfTable *table = g_new0(KerfTable, 1);
	KerfColumn *columns = g_memdup2(schema->columns, schema->n_columns * sizeof(*columns));

	table->rows = g_array_new(FALSE, FALSE, schema->n_columns * sizeof(Cell));
	table->names = g_string_chunk_new(STRING_BLOCK_BYTES);
	table->strings = g_string_chunk_new(STRING_BLOCK_BYTES);
	for (size_t i = 0; i < schema->n_columns; i++) {
		columns[i].name = keep(table, columns[i].name);
		columns[i].unit = keep(table, columns[i].unit);
		columns[i].heading = keep(table, columns[i].heading);
	}
	table->schema = *schema;
	table->schema.name = keep(table, schema->name);
	table->schema.title = keep(table, schema->title);
	table->schema.columns = columns;
	return table;
}

void kerf_table_free(KerfTable *table)
{
	if (!table)
		return;
	g_free((KerfColumn *)table->schema.columns);
	g_array_unref(table->rows);
	g_string_chunk_free(table->names);
	g_string_chunk_free(table->strings);
	if (table->source.free_data)
		table->source.free_data(table->source.data);
	g_clear_error(&table->error);
	g_free(table);
}

const KerfSchema *kerf_table_get_schema(const KerfTable *table)
{
	return &table->schema;
}

size_t kerf_table_count_rows(const KerfTable *table)
{
	return table->rows->len;
}

int kerf_table_find_column(const KerfTable *table, const char *name)
{
	for (size_t i = 0; i < table->schema.n_columns; i++) {
		if (g_str_equal(table->schema.columns[i].name, name))
			return (int)i;
	}
	return -1;
}

bool kerf_type_accepts(KerfType type, KerfValue value)
{
	if (type == KERF_ANY)
		return true;
	switch (value.kind) {
	case KERF_VALUE_BOOL:
		return type == KERF_BOOLEAN;
	case KERF_VALUE_UINT:
	case KERF_VALUE_NEGATIVE:
		return type == KERF_INTEGER || type == KERF_NUMBER;
	case KERF_VALUE_REAL:
		return type == KERF_NUMBER;
	case KERF_VALUE_STRING:
		return type == KERF_STRING;
	default:
		return true;
	}
}

/* A stream's rows soon go, so finding each equal string would cost more than it saves. */
static const char *keep_cell(KerfTable *table, size_t column, const char *text)
{
	const Cell *above = table->rows->len > 1 ? get_row(table, table->rows->len - 2) : NULL;

	if (!kerf_table_is_streamed(table))
		return g_string_chunk_insert_const(table->strings, text);
	if (above && above[column].kind == KERF_VALUE_STRING &&
	    g_str_equal(unpack(above[column]).string, text))
		return unpack(above[column]).string;
	return g_string_chunk_insert(table->strings, text);
}

void kerf_table_add_row(KerfTable *table, const KerfValue *values, size_t count)
{
	const KerfSchema *schema = &table->schema;

	g_assert_cmpuint(count, ==, schema->n_columns);
	g_array_set_size(table->rows, table->rows->len + 1);

	Cell *cells = get_row(table, table->rows->len - 1);

	for (size_t i = 0; i < count; i++) {
		KerfValue value = values[i];

		if (!kerf_type_accepts(schema->columns[i].type, value))
			g_error("wrong type for %s.%s", schema->name, schema->columns[i].name);
		if (value.kind == KERF_VALUE_STRING)
			value.string = keep_cell(table, i, value.string);
		cells[i] = (Cell){ value.uint, value.kind };
	}
}

KerfValue kerf_table_get(const KerfTable *table, size_t row, size_t column)
{
	g_assert(row < table->rows->len && column < table->schema.n_columns);
	return unpack(get_row(table, row)[column]);
}

typedef struct {
	int column;
	KerfOrder order;
} SortKey;

static int compare_rows(const void *row_a, const void *row_b, void *data)
{
	const SortKey *key = data;
	KerfValue a = unpack(((const Cell *)row_a)[key->column]);
	KerfValue b = unpack(((const Cell *)row_b)[key->column]);

	if (a.kind == KERF_VALUE_NULL || b.kind == KERF_VALUE_NULL)
		return (a.kind == KERF_VALUE_NULL) - (b.kind == KERF_VALUE_NULL);
	return key->order == KERF_DESCENDING ? kerf_value_compare(b, a) : kerf_value_compare(a, b);
}

void kerf_table_sort(KerfTable *table, const char *column, KerfOrder order)
{
	SortKey key = { kerf_table_find_column(table, column), order };

	g_assert(key.column >= 0 && !kerf_table_is_streamed(table));
	g_array_sort_with_data(table->rows, compare_rows, &key);
}

void kerf_table_filter(KerfTable *table, bool (*keeps)(const KerfTable *, size_t row, void *data),
		       void *data)
{
	guint kept = 0;

	g_assert(!kerf_table_is_streamed(table));
	for (guint row = 0; row < table->rows->len; row++) {
		if (keeps(table, row, data))
			memmove(get_row(table, kept++), get_row(table, row),
				table->schema.n_columns * sizeof(Cell));
	}
	g_array_set_size(table->rows, kept);
}

void kerf_table_set_on_request(KerfTable *table, bool on_request)
{
	table->schema.on_request = on_request;
}

bool kerf_table_stream(KerfTable *table, KerfRowSource source, GError **error)
{
	table->source = source;
	return kerf_table_advance(table) || kerf_table_check(table, error);
}

bool kerf_table_is_streamed(const KerfTable *table)
{
	return table->source.add_rows != NULL;
}

bool kerf_table_advance(KerfTable *table)
{
	if (!kerf_table_is_streamed(table))
		return false;
	g_array_set_size(table->rows, 0);
	g_string_chunk_clear(table->strings);
	while (!table->is_drained && table->rows->len < WINDOW_ROWS) {
		guint before = table->rows->len;

		table->is_drained =
			!table->source.add_rows(table, table->source.data, &table->error) ||
			table->rows->len == before;
	}
	return table->rows->len != 0;
}

bool kerf_table_check(const KerfTable *table, GError **error)
{
	if (table->error)
		g_propagate_error(error, g_error_copy(table->error));
	return !table->error;
}
