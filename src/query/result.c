/*
 * A table's schema comes before its rows, but in SQL each cell has a type of its own. So the first
 * rows are read ahead. If they are not all, a column's type must allow for whatever follows.
 */
#include "query/result.h"

#include "base/error.h"
#include "profile/label.h"

#define ROWS_READ_AHEAD 1024

typedef struct {
	KerfProfile *profile;
	KerfDatabase *database;
	sqlite3_stmt *statement;
	int column_count;
	KerfValue *cells;
	GStringChunk *spellings; /* of the current row's cells that were not text */
	KerfTable *ahead;        /* the first rows, until they are handed on */
	bool is_done;
	GError *error; /* that ended the rows */
} Result;

static void result_free(gpointer data)
{
	Result *result = data;

	sqlite3_finalize(result->statement);
	kerf_database_free(result->database);
	kerf_table_free(result->ahead);
	g_string_chunk_free(result->spellings);
	g_clear_error(&result->error);
	g_free(result->cells);
	g_free(result);
}

static KerfValue spell_blob(Result *result, sqlite3_value *cell)
{
	const uint8_t *bytes = sqlite3_value_blob(cell);
	g_autoptr(GString) hex = g_string_new(NULL);

	for (int i = 0; i < sqlite3_value_bytes(cell); i++)
		g_string_append_printf(hex, "%02X", bytes[i]);
	return kerf_string(g_string_chunk_insert(result->spellings, hex->str));
}

static KerfValue read_cell(Result *result, sqlite3_value *cell)
{
	switch (sqlite3_value_type(cell)) {
	case SQLITE_INTEGER:
		return kerf_int(sqlite3_value_int64(cell));
	case SQLITE_FLOAT:
		return kerf_real(sqlite3_value_double(cell));
	case SQLITE_TEXT:
		return kerf_string((const char *)sqlite3_value_text(cell));
	case SQLITE_BLOB:
		return spell_blob(result, cell);
	default:
		return kerf_null();
	}
}

/* Returns false at the end. */
static bool read_row(Result *result)
{
	int status = result->is_done ? SQLITE_DONE : sqlite3_step(result->statement);

	if (status != SQLITE_ROW && status != SQLITE_DONE)
		kerf_database_fail(result->database, &result->error);
	result->is_done = status != SQLITE_ROW;
	g_string_chunk_clear(result->spellings);
	for (int i = 0; !result->is_done && i < result->column_count; i++)
		result->cells[i] = read_cell(result, sqlite3_column_value(result->statement, i));
	return !result->is_done;
}

static void add_cells(Result *result, KerfTable *table)
{
	const KerfColumn *columns = kerf_table_get_schema(table)->columns;
	char buffer[KERF_VALUE_TEXT_SIZE];

	for (int i = 0; i < result->column_count; i++) {
		KerfValue *cell = &result->cells[i];

		if (kerf_type_accepts(columns[i].type, *cell))
			continue;
		if (columns[i].type == KERF_STRING)
			*cell = kerf_string(g_string_chunk_insert(
				result->spellings, kerf_value_to_text(*cell, buffer)));
		else if (columns[i].type == KERF_BOOLEAN)
			*cell = kerf_bool(cell->uint);
	}
	kerf_table_add_row(table, result->cells, result->column_count);
}

static void hand_on(Result *result, KerfTable *table)
{
	for (size_t row = 0; row < kerf_table_count_rows(result->ahead); row++) {
		for (int i = 0; i < result->column_count; i++)
			result->cells[i] = kerf_table_get(result->ahead, row, i);
		add_cells(result, table);
	}
	g_clear_pointer(&result->ahead, kerf_table_free);
}

static bool add_rows(KerfTable *table, void *data, GError **error)
{
	Result *result = data;
	bool has_row = result->ahead || read_row(result);

	kerf_progress_clear();
	if (result->ahead)
		hand_on(result, table);
	else if (has_row)
		add_cells(result, table);
	else
		kerf_profile_inherit(result->profile, result->database->subject->notes);
	if (has_row || !result->error)
		return true;
	g_propagate_error(error, g_steal_pointer(&result->error));
	return false;
}

#define BIT(kind) (1u << KERF_VALUE_##kind)

static unsigned list_kinds(const KerfTable *table, int column)
{
	unsigned kinds = 0;

	for (size_t row = 0; row < kerf_table_count_rows(table); row++)
		kinds |= 1u << kerf_table_get(table, row, column).kind;
	return kinds & ~BIT(NULL);
}

static KerfType infer_type(unsigned kinds, bool is_all)
{
	if (kinds == BIT(STRING))
		return KERF_STRING;
	if (!is_all || !kinds || kinds & BIT(STRING))
		return KERF_ANY;
	return kinds & BIT(REAL) ? KERF_NUMBER : KERF_INTEGER;
}

/* Text shows a name as it was written, and a whole number in full. */
static void describe(const Result *result, int index, KerfColumn *column)
{
	unsigned kinds = list_kinds(result->ahead, index);
	KerfType declared = kerf_sql_read_type(sqlite3_column_decltype(result->statement, index));

	/* The parts of a UNION may each have another type. */
	column->type = result->database->select_count == 1 && declared != KERF_ANY
			       ? declared
			       : infer_type(kinds, result->is_done);
	column->heading = column->name;
	column->unit = kerf_label_guess_unit(column->name);
	column->show = kinds & BIT(REAL) && !column->unit ? KERF_SHOW_SIGNIFICANT : KERF_SHOW_BARE;
}

bool kerf_query_result_stream(KerfProfile *profile, KerfDatabase *database, sqlite3_stmt *statement,
			      GError **error)
{
	int count = sqlite3_column_count(statement);
	Result *result = g_new(Result, 1);
	g_autofree KerfColumn *columns = g_new0(KerfColumn, count);
	g_auto(GStrv) names = g_new0(char *, count + 1);
	g_autoptr(GHashTable) taken = kerf_sql_names_new();
	KerfSchema schema = { "result", .columns = columns, .n_columns = count };

	for (int i = 0; i < count; i++) {
		names[i] = kerf_sql_names_take(taken, sqlite3_column_name(statement, i));
		columns[i] = (KerfColumn){ names[i], .type = KERF_ANY };
	}
	*result = (Result){ .profile = profile,
			    .database = database,
			    .statement = statement,
			    .column_count = count,
			    .cells = g_new(KerfValue, count),
			    .spellings = g_string_chunk_new(KERF_VALUE_TEXT_SIZE),
			    .ahead = kerf_table_new(&schema) };
	while (kerf_table_count_rows(result->ahead) < ROWS_READ_AHEAD && read_row(result))
		kerf_table_add_row(result->ahead, result->cells, count);
	for (int i = 0; i < count; i++)
		describe(result, i, &columns[i]);
	kerf_profile_inherit(profile, database->subject->notes);
	if (!kerf_table_count_rows(result->ahead)) {
		g_clear_pointer(&result->ahead, kerf_table_free);
		kerf_profile_set_headline(profile, "no rows");
	}
	return kerf_table_stream(kerf_profile_add_table(profile, &schema),
				 (KerfRowSource){ add_rows, result_free, result }, error);
}
