#include "query/virtual.h"

#include "query/interrupt.h"

/* So that the planner scans such a table once, in the outer loop of a join. */
#define SUPPOSED_ROWS 100000000

typedef struct {
	sqlite3_vtab base;
	KerfDatabase *database;
	const KerfEach *each;
} Table;

typedef struct {
	sqlite3_vtab_cursor base;
	KerfScan *scan; /* NULL past the last row */
	sqlite3_int64 rowid;
} Cursor;

/* @data is the table, which the module owns. */
static int connect_table(sqlite3 *db, void *data, int argc G_GNUC_UNUSED,
			 const char *const *argv G_GNUC_UNUSED, sqlite3_vtab **result,
			 char **message G_GNUC_UNUSED)
{
	Table *table = data;
	g_autofree char *declaration =
		kerf_sql_declare(table->each->schema.name, &table->each->schema);

	*result = &table->base;
	return sqlite3_declare_vtab(db, declaration);
}

static int disconnect_table(sqlite3_vtab *table G_GNUC_UNUSED)
{
	return SQLITE_OK;
}

static int plan(sqlite3_vtab *table G_GNUC_UNUSED, sqlite3_index_info *info)
{
	info->idxNum = (int)(info->colUsed & INT_MAX);
	info->estimatedRows = SUPPOSED_ROWS;
	info->estimatedCost = 10.0 * SUPPOSED_ROWS;
	return SQLITE_OK;
}

static int open_cursor(sqlite3_vtab *table G_GNUC_UNUSED, sqlite3_vtab_cursor **cursor)
{
	*cursor = g_malloc0(sizeof(Cursor));
	return SQLITE_OK;
}

static int close_cursor(sqlite3_vtab_cursor *cursor)
{
	kerf_scan_free(((Cursor *)cursor)->scan);
	g_free(cursor);
	return SQLITE_OK;
}

static int advance(sqlite3_vtab_cursor *base)
{
	Cursor *cursor = (Cursor *)base;
	KerfDatabase *database = ((Table *)base->pVtab)->database;
	KerfScanState state = KERF_SCAN_BUSY;

	while (state == KERF_SCAN_BUSY && !kerf_is_interrupted)
		state = cursor->scan->step(cursor->scan, &database->scan_error);
	if (state == KERF_SCAN_ROW) {
		cursor->rowid++;
		database->scanned_rows++;
		return SQLITE_OK;
	}
	g_clear_pointer(&cursor->scan, kerf_scan_free);
	return state == KERF_SCAN_END ? SQLITE_OK : SQLITE_ERROR;
}

static int rewind_cursor(sqlite3_vtab_cursor *base, int columns, const char *text G_GNUC_UNUSED,
			 int argc G_GNUC_UNUSED, sqlite3_value **argv G_GNUC_UNUSED)
{
	Cursor *cursor = (Cursor *)base;
	const Table *table = (Table *)base->pVtab;

	kerf_scan_free(cursor->scan);
	cursor->rowid = 0;
	cursor->scan =
		table->each->open(table->database->subject, columns, &table->database->scan_error);
	return cursor->scan ? advance(base) : SQLITE_ERROR;
}

static int is_at_end(sqlite3_vtab_cursor *cursor)
{
	return !((Cursor *)cursor)->scan;
}

static int get_cell(sqlite3_vtab_cursor *cursor, sqlite3_context *context, int column)
{
	KerfScan *scan = ((Cursor *)cursor)->scan;
	KerfValue value = scan ? scan->get(scan, column) : kerf_null();

	/* An export is done with each row before the next, and so needs no copy. */
	if (value.kind == KERF_VALUE_STRING)
		sqlite3_result_text(context, value.string, -1,
				    ((Table *)cursor->pVtab)->database->is_file ? SQLITE_STATIC
										: SQLITE_TRANSIENT);
	else if (value.kind == KERF_VALUE_REAL)
		sqlite3_result_double(context, value.real);
	else if (value.kind != KERF_VALUE_NULL)
		sqlite3_result_int64(context, value.sint);
	return SQLITE_OK;
}

static int get_rowid(sqlite3_vtab_cursor *cursor, sqlite3_int64 *rowid)
{
	*rowid = ((Cursor *)cursor)->rowid;
	return SQLITE_OK;
}

static const sqlite3_module module = {
	.xCreate = connect_table,
	.xConnect = connect_table,
	.xBestIndex = plan,
	.xDisconnect = disconnect_table,
	.xDestroy = disconnect_table,
	.xOpen = open_cursor,
	.xClose = close_cursor,
	.xFilter = rewind_cursor,
	.xNext = advance,
	.xEof = is_at_end,
	.xColumn = get_cell,
	.xRowid = get_rowid,
};

int kerf_virtual_add(KerfDatabase *database, const KerfEach *each)
{
	const char *name = each->schema.name;
	g_autofree char *sql = g_strdup_printf("CREATE VIRTUAL TABLE %s.%s USING %s",
					       database->is_file ? "temp" : "main", name, name);
	Table table = { .database = database, .each = each };

	return sqlite3_create_module_v2(database->db, name, &module,
					g_memdup2(&table, sizeof(table)), g_free)
		       ?: sqlite3_exec(database->db, sql, NULL, NULL, NULL);
}
