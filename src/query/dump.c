#include "query/dump.h"

#include <glib/gstdio.h>

#include "base/error.h"
#include "base/units.h"
#include "query/database.h"

#define MAGIC "SQLite format 3"
#define MAX_HEADER_ASCII_BYTES 50
/* In the file's header, where it tells Kerf's databases from others. */
#define APPLICATION "Kerf"
#define APPLICATION_IN_HEX "0x4b657266"

/* A file that fails is thrown away, so it needs no journal. */
static const char settings[] = "PRAGMA page_size = 16384; PRAGMA journal_mode = OFF;"
			       "PRAGMA synchronous = OFF;"
			       "PRAGMA application_id = " APPLICATION_IN_HEX;

static bool execute(const KerfDatabase *database, const char *sql, GError **error)
{
	return sqlite3_exec(database->db, sql, NULL, NULL, NULL) == SQLITE_OK ||
	       kerf_database_fail(database, error);
}

static bool copy_each(KerfDatabase *database, const KerfSchema *schema, KerfProfile *result,
		      GError **error)
{
	g_autofree char *declaration = kerf_sql_declare(schema->name, schema);
	g_autofree char *sql = g_strdup_printf("%s; INSERT INTO main.%s SELECT * FROM temp.%s",
					       declaration, schema->name, schema->name);

	if (!execute(database, sql, error))
		return false;
	kerf_profile_set_summary(result, schema->name, kerf_int(sqlite3_changes64(database->db)));
	return true;
}

static bool fill(KerfDatabase *database, KerfProfile *result, GError **error)
{
	static const KerfEach *const eaches[] = KERF_EACH_TABLES;
	size_t each_count = kerf_subject_has_events(database->subject) ? G_N_ELEMENTS(eaches) : 0;
	g_auto(GStrv) tables = NULL;
	uint64_t rows;

	if (!execute(database, settings, error))
		return false;
	for (size_t i = 0; i < each_count; i++) {
		if (!copy_each(database, &eaches[i]->schema, result, error))
			return false;
	}
	if (!kerf_database_add_profile(database, error))
		return false;
	tables = kerf_database_list_tables(database);
	rows = sqlite3_total_changes64(database->db);
	kerf_profile_inherit(result, database->subject->notes);
	kerf_profile_set_summary(result, "tables", kerf_uint(g_strv_length(tables)));
	kerf_profile_set_summary(result, "rows", kerf_uint(rows));
	kerf_profile_set_headline(result, "exported %s rows in %s tables",
				  kerf_format_count(rows).text,
				  kerf_format_count(g_strv_length(tables)).text);
	return true;
}

static bool pour(FILE *spool, FILE *out, GError **error)
{
	char block[BUFSIZ];
	size_t count;

	while (!ferror(out) && (count = fread(block, 1, sizeof(block), spool)))
		fwrite(block, 1, count, out);
	return !ferror(spool) || kerf_fail(error, "cannot read a temporary file back");
}

/* SQLite goes back to pages that it has written, which a pipe cannot. */
static bool write_through_file(KerfSubject *subject, FILE *out, KerfProfile *result, GError **error)
{
	g_autofree char *path = NULL;
	int fd = g_file_open_tmp("kerf-XXXXXX", &path, error);
	g_autoptr(KerfDatabase) database = fd < 0 ? NULL : kerf_database_open(subject, path, error);
	FILE *spool;
	bool is_written;

	if (fd < 0)
		return false;
	g_unlink(path);
	spool = fdopen(fd, "r");
	is_written = database && fill(database, result, error) && pour(spool, out, error);
	fclose(spool);
	return is_written;
}

bool kerf_sqlite_write(KerfSubject *subject, KerfOutput *output, KerfProfile *result,
		       GError **error)
{
	const char *path = kerf_output_get_temporary(output);
	g_autoptr(KerfDatabase) database = NULL;

	if (!path)
		return write_through_file(subject, kerf_output_get_stream(output), result, error);
	database = kerf_database_open(subject, path, error);
	return database && fill(database, result, error);
}

bool kerf_sqlite_recognise(const char *start)
{
	return g_str_has_prefix(start, MAGIC) &&
	       g_strstr_len(start, MAX_HEADER_ASCII_BYTES, APPLICATION);
}
