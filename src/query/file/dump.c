#include "query/file/dump.h"

#include <fcntl.h>
#include <glib/gstdio.h>

#include "analysis/each/scan.h"
#include "base/error.h"
#include "base/progress.h"
#include "base/units.h"
#include "profile/output.h"
#include "query/file/pages.h"
#include "query/layout.h"

#define ROWS_PER_CHECK 4096
#define MAX_HEADER_ASCII_BYTES 50
#define MAX_COLUMNS 2000 /* that SQLite opens */

typedef struct {
	KerfSubject *subject;
	FILE *out;
	KerfPages *pages;
	KerfProfile *result;
	KerfProgress *progress;
	uint64_t tables, rows;
} Dump;

static void end_table(Dump *dump, const char *name, const KerfSchema *schema)
{
	g_autofree char *declaration = kerf_sql_declare(name, schema);

	kerf_pages_end_table(dump->pages, name, declaration);
	dump->tables++;
}

static bool write_table(Dump *dump, const KerfSqlTable *table, GError **error)
{
	const KerfSchema *schema = kerf_table_get_schema(table->table);
	g_autofree KerfValue *cells = g_new(KerfValue, schema->n_columns);

	if (schema->n_columns > MAX_COLUMNS)
		return kerf_fail(error,
				 "the table %s has %zu columns, and SQLite takes %d" KERF_FIX
				 "leave some out of the input",
				 schema->name, schema->n_columns, MAX_COLUMNS);
	for (size_t row = 0; row < kerf_table_count_rows(table->table); row++, dump->rows++) {
		for (size_t i = 0; i < schema->n_columns; i++)
			cells[i] = kerf_table_get(table->table, row, i);
		kerf_pages_add_row(dump->pages, cells, schema->n_columns);
	}
	end_table(dump, table->name, schema);
	return true;
}

static bool write_each(Dump *dump, const KerfEach *each, GError **error)
{
	g_autoptr(KerfScan) scan = each->open(dump->subject, UINT64_MAX, error);
	g_autofree KerfValue *cells = g_new(KerfValue, each->schema.n_columns);
	KerfScanState state = scan ? KERF_SCAN_BUSY : KERF_SCAN_FAILED;
	uint64_t before = dump->rows;

	while (state == KERF_SCAN_BUSY || state == KERF_SCAN_ROW) {
		state = scan->step(scan, error);
		if (state != KERF_SCAN_ROW)
			continue;
		for (unsigned i = 0; i < each->schema.n_columns; i++)
			cells[i] = scan->get(scan, i);
		kerf_pages_add_row(dump->pages, cells, each->schema.n_columns);
		if (++dump->rows % ROWS_PER_CHECK)
			continue;
		if (ferror(dump->out))
			break;
		kerf_progress_update(dump->progress, dump->rows);
	}
	end_table(dump, each->schema.name, &each->schema);
	kerf_profile_set_summary(dump->result, each->schema.name, kerf_uint(dump->rows - before));
	return state != KERF_SCAN_FAILED;
}

static bool write_tables(Dump *dump, KerfProfile *profile, GError **error)
{
	static const KerfEach *const eaches[] = KERF_EACH_TABLES;
	size_t each_count = kerf_subject_has_events(dump->subject) ? G_N_ELEMENTS(eaches) : 0;
	g_autoptr(GHashTable) names = kerf_sql_names_new();
	g_autoptr(GArray) tables = NULL;

	for (size_t i = 0; i < each_count; i++) {
		g_free(kerf_sql_names_take(names, eaches[i]->schema.name));
		if (!write_each(dump, eaches[i], error))
			return false;
	}
	tables = kerf_sql_list_tables(profile, names, dump->subject->notes);
	for (guint i = 0; i < tables->len; i++) {
		if (!write_table(dump, &g_array_index(tables, KerfSqlTable, i), error))
			return false;
	}
	return true;
}

static bool write_seekable(KerfSubject *subject, FILE *out, KerfProfile *result, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_subject_load(subject, error);
	g_autoptr(KerfProgress) progress = kerf_progress_new("rows written", 0);
	Dump dump = { subject, out, .result = result, .progress = progress };
	bool is_written;

	if (!profile)
		return false;
	dump.pages = kerf_pages_new(out);
	is_written = write_tables(&dump, profile, error);
	kerf_pages_finish(dump.pages);
	kerf_profile_inherit(result, profile);
	kerf_profile_inherit(result, subject->notes);
	kerf_profile_set_summary(result, "tables", kerf_uint(dump.tables));
	kerf_profile_set_summary(result, "rows", kerf_uint(dump.rows));
	kerf_profile_set_headline(result, "exported %s rows in %s tables",
				  kerf_format_count(dump.rows).text,
				  kerf_format_count(dump.tables).text);
	return is_written;
}

static bool write_through(FILE *spool, KerfSubject *subject, FILE *out, KerfProfile *result,
			  GError **error)
{
	char block[BUFSIZ];
	size_t count;

	if (!write_seekable(subject, spool, result, error) ||
	    !kerf_output_flush(spool, "a temporary file", error))
		return false;
	rewind(spool);
	while (!ferror(out) && (count = fread(block, 1, sizeof(block), spool)))
		fwrite(block, 1, count, out);
	return kerf_output_flush(spool, "a temporary file", error);
}

bool kerf_sqlite_write(KerfSubject *subject, FILE *out, KerfProfile *result, GError **error)
{
	g_autofree char *path = NULL;
	FILE *spool;
	bool is_written;
	int fd;

	if (!(fcntl(fileno(out), F_GETFL) & O_APPEND) && ftell(out) == 0)
		return write_seekable(subject, out, result, error);
	/* The first page is known last, and a pipe cannot go back to it. */
	fd = g_file_open_tmp("kerf-XXXXXX", &path, error);
	if (fd < 0)
		return false;
	g_unlink(path);
	spool = fdopen(fd, "w+");
	is_written = write_through(spool, subject, out, result, error);
	fclose(spool);
	return is_written;
}

bool kerf_sqlite_recognise(const char *start)
{
	return g_str_has_prefix(start, KERF_SQLITE_MAGIC) &&
	       g_strstr_len(start, MAX_HEADER_ASCII_BYTES, KERF_SQLITE_APPLICATION);
}
