#include "exchange/table/draft.h"

#include "base/error.h"
#include "base/units.h"

/* Below a saved profile's limits, with room for the columns that clustering adds. */
#define MAX_COLUMNS 1000
#define MAX_CELLS 20000000

typedef struct {
	KerfColumn hints;
	GArray *cells;  /* of KerfValue; rows past its end are null */
	unsigned kinds; /* a bit for each KerfValueKind in it */
} Column;

struct KerfDraft {
	GPtrArray *columns;
	GHashTable *by_name;
	GStringChunk *strings;
	size_t n_rows;
};

static void column_free(gpointer column)
{
	g_array_unref(((Column *)column)->cells);
	g_free(column);
}

KerfDraft *kerf_draft_new(void)
{
	KerfDraft *draft = g_new0(KerfDraft, 1);

	draft->columns = g_ptr_array_new_with_free_func(column_free);
	draft->by_name = g_hash_table_new(g_str_hash, g_str_equal);
	draft->strings = g_string_chunk_new(4096);
	return draft;
}

void kerf_draft_free(KerfDraft *draft)
{
	if (!draft)
		return;
	g_ptr_array_unref(draft->columns);
	g_hash_table_unref(draft->by_name);
	g_string_chunk_free(draft->strings);
	g_free(draft);
}

static Column *get_column(KerfDraft *draft, const char *name)
{
	Column *column = g_hash_table_lookup(draft->by_name, name);

	if (!column) {
		column = g_new0(Column, 1);
		column->hints.name = g_string_chunk_insert_const(draft->strings, name);
		column->cells = g_array_new(FALSE, TRUE, sizeof(KerfValue));
		g_hash_table_insert(draft->by_name, (gpointer)column->hints.name, column);
		g_ptr_array_add(draft->columns, column);
	}
	return column;
}

KerfColumn *kerf_draft_get_column(KerfDraft *draft, const char *name)
{
	return &get_column(draft, name)->hints;
}

static bool has_room(const KerfDraft *draft, size_t more_rows)
{
	return draft->columns->len <= MAX_COLUMNS &&
	       draft->columns->len * (draft->n_rows + more_rows) <= MAX_CELLS;
}

void kerf_draft_set(KerfDraft *draft, const char *column, KerfValue value)
{
	Column *found = get_column(draft, column);

	if (!has_room(draft, 1))
		return;
	if (value.kind == KERF_VALUE_STRING)
		value.string = g_string_chunk_insert_const(draft->strings, value.string);
	g_array_set_size(found->cells, draft->n_rows + 1);
	g_array_index(found->cells, KerfValue, draft->n_rows) = value;
	found->kinds |= 1u << value.kind;
}

bool kerf_draft_check_room(const KerfDraft *draft, size_t more_rows, GError **error)
{
	return has_room(draft, more_rows) ||
	       kerf_fail(error,
			 "it is past the limits of %s columns and %s cells" KERF_FIX
			 "keep only the columns and rows that you need",
			 kerf_format_count(MAX_COLUMNS).text, kerf_format_count(MAX_CELLS).text);
}

bool kerf_draft_end_row(KerfDraft *draft, GError **error)
{
	if (!kerf_draft_check_room(draft, 1, error))
		return false;
	draft->n_rows++;
	return true;
}

static KerfType get_type(const Column *column)
{
	unsigned kinds = column->kinds & ~(1u << KERF_VALUE_NULL);

	if (!kinds)
		return column->hints.type;
	if (kinds == 1u << KERF_VALUE_BOOL)
		return KERF_BOOLEAN;
	if (kinds & (1u << KERF_VALUE_STRING | 1u << KERF_VALUE_BOOL))
		return KERF_STRING;
	return kinds & 1u << KERF_VALUE_REAL ? KERF_NUMBER : KERF_INTEGER;
}

static KerfValue get_cell(KerfDraft *draft, const Column *column, size_t row)
{
	KerfValue value = row < column->cells->len ? g_array_index(column->cells, KerfValue, row)
						   : kerf_null();
	char buffer[KERF_VALUE_TEXT_SIZE];

	if (kerf_type_accepts(column->hints.type, value))
		return value;
	return kerf_string(
		g_string_chunk_insert_const(draft->strings, kerf_value_to_text(value, buffer)));
}

KerfTable *kerf_draft_finish(KerfDraft *draft, KerfSchema schema, KerfProfile *profile)
{
	size_t count = draft->columns->len;
	g_autofree KerfColumn *columns = g_new(KerfColumn, count);
	g_autofree KerfValue *values = g_new(KerfValue, count);
	KerfTable *table;

	for (size_t i = 0; i < count; i++) {
		Column *column = draft->columns->pdata[i];

		column->hints.type = get_type(column);
		columns[i] = column->hints;
	}
	schema.columns = columns;
	schema.n_columns = count;
	table = kerf_profile_add_table(profile, &schema);
	for (size_t row = 0; row < draft->n_rows; row++) {
		for (size_t i = 0; i < count; i++)
			values[i] = get_cell(draft, draft->columns->pdata[i], row);
		kerf_table_add_row(table, values, count);
	}
	return table;
}
