#include "query/database.h"

#include "base/error.h"
#include "query/interrupt.h"
#include "query/virtual.h"

#define SORTING_THREADS 2
#define STEPS_PER_CHECK 100000

static int check_progress(void *data)
{
	KerfDatabase *database = data;

	kerf_progress_update(database->progress, database->scanned_rows);
	return kerf_is_interrupted;
}

KerfDatabase *kerf_database_open(KerfSubject *subject, const char *file, GError **error)
{
	static const KerfEach *const tables[] = KERF_EACH_TABLES;
	g_autoptr(KerfDatabase) database = g_new0(KerfDatabase, 1);
	/* SQLite would take a name that starts with file: for a URI. */
	g_autofree char *path = file ? g_strconcat(*file == '/' ? "" : "./", file, NULL) : NULL;
	int status;

	database->is_file = file;
	database->subject = subject;
	database->names = kerf_sql_names_new();
	database->progress = kerf_progress_new("rows read", 0);
	/* Counting its memory takes a lock for each allocation. */
	sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
	/* Nobody else knows the file, and some file systems have no locks. */
	status = sqlite3_open_v2(path ?: ":memory:", &database->db,
				 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, "unix-none");
	for (size_t i = 0; !status && kerf_subject_has_events(subject) && i < G_N_ELEMENTS(tables);
	     i++) {
		g_free(kerf_sql_names_take(database->names, tables[i]->schema.name));
		status = kerf_virtual_add(database, tables[i]);
	}
	if (status) {
		(void)kerf_fail(error, "cannot start SQLite" KERF_CAUSE "%s",
				sqlite3_errmsg(database->db));
		return NULL;
	}
	/* GROUP BY sorts, which other threads can do while this one reads. */
	sqlite3_limit(database->db, SQLITE_LIMIT_WORKER_THREADS, SORTING_THREADS);
	sqlite3_progress_handler(database->db, STEPS_PER_CHECK, check_progress, database);
	return g_steal_pointer(&database);
}

void kerf_database_free(KerfDatabase *database)
{
	if (!database)
		return;
	sqlite3_close(database->db);
	g_hash_table_unref(database->names);
	kerf_profile_free(database->profile);
	kerf_progress_free(database->progress);
	g_clear_error(&database->scan_error);
	g_free(database);
}

static void bind_cell(sqlite3_stmt *statement, int index, KerfValue value)
{
	if (value.kind == KERF_VALUE_STRING)
		sqlite3_bind_text(statement, index, value.string, -1, SQLITE_STATIC);
	else if (value.kind == KERF_VALUE_REAL)
		sqlite3_bind_double(statement, index, value.real);
	else if (value.kind == KERF_VALUE_NULL)
		sqlite3_bind_null(statement, index);
	else
		sqlite3_bind_int64(statement, index, value.sint);
}

static sqlite3_stmt *prepare_insertion(sqlite3 *db, const char *name, size_t column_count)
{
	sqlite3_str *sql = sqlite3_str_new(db);
	sqlite3_stmt *statement;

	sqlite3_str_appendf(sql, "INSERT INTO \"%w\" VALUES (", name);
	while (column_count--)
		sqlite3_str_appendall(sql, column_count ? "?, " : "?)");
	sqlite3_prepare_v2(db, sqlite3_str_value(sql), -1, &statement, NULL);
	sqlite3_free(sqlite3_str_finish(sql));
	return statement;
}

static bool is_disk_failure(sqlite3 *db)
{
	int status = sqlite3_errcode(db);

	return status == SQLITE_FULL || status == SQLITE_IOERR || status == SQLITE_CANTOPEN;
}

static bool copy_table(const KerfDatabase *database, const KerfSqlTable *table, GError **error)
{
	sqlite3 *db = database->db;
	const KerfSchema *schema = kerf_table_get_schema(table->table);
	g_autofree char *declaration = kerf_sql_declare(table->name, schema);
	g_autoptr(sqlite3_stmt) insertion =
		sqlite3_exec(db, declaration, NULL, NULL, NULL) == SQLITE_OK
			? prepare_insertion(db, table->name, schema->n_columns)
			: NULL;
	bool is_copied = insertion != NULL;

	for (size_t row = 0; is_copied && row < kerf_table_count_rows(table->table); row++) {
		for (size_t i = 0; i < schema->n_columns; i++)
			bind_cell(insertion, (int)i + 1, kerf_table_get(table->table, row, i));
		sqlite3_step(insertion);
		is_copied = sqlite3_reset(insertion) == SQLITE_OK;
	}
	if (!is_copied && is_disk_failure(db))
		return kerf_database_fail(database, error);
	return is_copied || kerf_fail(error, "SQLite cannot hold the table %s" KERF_CAUSE "%s",
				      schema->name, sqlite3_errmsg(db));
}

bool kerf_database_add_profile(KerfDatabase *database, GError **error)
{
	KerfProfile *notes = database->subject->notes;
	g_autoptr(GArray) tables = NULL;

	database->profile = kerf_subject_load(database->subject, error);
	if (!database->profile)
		return false;
	kerf_profile_inherit(notes, database->profile);
	tables = kerf_sql_list_tables(database->profile, database->names, notes);
	sqlite3_exec(database->db, "BEGIN", NULL, NULL, NULL);
	for (guint i = 0; i < tables->len; i++) {
		if (!copy_table(database, &g_array_index(tables, KerfSqlTable, i), error))
			return false;
	}
	return sqlite3_exec(database->db, "COMMIT", NULL, NULL, NULL) == SQLITE_OK ||
	       kerf_database_fail(database, error);
}

GStrv kerf_database_list(const KerfDatabase *database, const char *sql, const char *parameter)
{
	g_autoptr(GStrvBuilder) names = g_strv_builder_new();
	g_autoptr(sqlite3_stmt) statement = NULL;

	if (sqlite3_prepare_v2(database->db, sql, -1, &statement, NULL) == SQLITE_OK && parameter)
		bind_cell(statement, 1, kerf_string(parameter));
	while (statement && sqlite3_step(statement) == SQLITE_ROW)
		g_strv_builder_add(names, (const char *)sqlite3_column_text(statement, 0));
	return g_strv_builder_end(names);
}

GStrv kerf_database_list_tables(const KerfDatabase *database)
{
	return kerf_database_list(database, "SELECT name FROM sqlite_schema", NULL);
}

GStrv kerf_database_list_columns(const KerfDatabase *database, const char *table)
{
	return kerf_database_list(database, "SELECT name FROM pragma_table_info(?)", table);
}

bool kerf_database_fail(const KerfDatabase *database, GError **error)
{
	bool is_disk = is_disk_failure(database->db);

	if (!kerf_interrupt_check(error))
		return false;
	if (database->scan_error) {
		g_propagate_error(error, g_error_copy(database->scan_error));
		return false;
	}
	if (database->is_file)
		return kerf_fail(
			error,
			"cannot write the database" KERF_CAUSE "%s" KERF_FIX
			"write to a disk with room, or less of it with --since and --until",
			sqlite3_errmsg(database->db));
	return kerf_fail(error, "the query failed" KERF_CAUSE "%s" KERF_FIX "%s",
			 sqlite3_errmsg(database->db),
			 is_disk ? "sorting needs temporary files; set TMPDIR to a disk with room"
				 : "run its parts one at a time, to find the value that does this");
}
