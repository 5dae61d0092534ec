#include "base/csv.h"

#include <csv.h>

#include "base/error.h"

#define SEPARATORS ",;\t|"
#define MAX_TITLE_ROWS 20
#define QUOTING_FIX KERF_FIX "close each quoted cell, and double any quote inside one"

struct KerfCsv {
	struct csv_parser parser;
	const char *text, *rest;
	size_t line;
	GStringChunk *strings;
	GPtrArray *cells;
	bool has_content, is_row_done;
};

KerfCsv *kerf_csv_new(const char *text, char separator)
{
	KerfCsv *csv = g_new0(KerfCsv, 1);

	csv_init(&csv->parser, CSV_STRICT | CSV_REPALL_NL);
	csv_set_delim(&csv->parser, separator);
	csv_set_blk_size(&csv->parser, 65536);
	csv->text = csv->rest = text;
	csv->line = 1;
	csv->strings = g_string_chunk_new(4096);
	csv->cells = g_ptr_array_new();
	return csv;
}

void kerf_csv_free(KerfCsv *csv)
{
	if (!csv)
		return;
	csv_free(&csv->parser);
	g_string_chunk_free(csv->strings);
	g_ptr_array_unref(csv->cells);
	g_free(csv);
}

char kerf_csv_get_separator(KerfCsv *csv)
{
	return (char)csv_get_delim(&csv->parser);
}

static void end_cell(void *text, size_t size, void *data)
{
	KerfCsv *csv = data;

	g_ptr_array_add(csv->cells,
			size ? g_string_chunk_insert_len(csv->strings, text, (gssize)size) : "");
	csv->has_content |= size != 0;
}

static void end_row(int terminator G_GNUC_UNUSED, void *data)
{
	((KerfCsv *)data)->is_row_done = true;
}

/* A quote in an unquoted cell is plain text. A stray one in a quoted cell could swallow rows. */
static bool feed(KerfCsv *csv, const char *text, size_t size)
{
	size_t done = 0;

	while ((done += csv_parse(&csv->parser, text + done, size - done, end_cell, end_row, csv)) <
	       size) {
		if (csv->parser.quoted || text[done] != '"')
			return false;
		csv_set_opts(&csv->parser, CSV_REPALL_NL);
		done += csv_parse(&csv->parser, text + done, 1, end_cell, end_row, csv);
		csv_set_opts(&csv->parser, CSV_STRICT | CSV_REPALL_NL);
	}
	return true;
}

static bool read_row(KerfCsv *csv, GError **error)
{
	const char *start = csv->rest;
	size_t first_line = csv->line;

	for (csv->is_row_done = false; !csv->is_row_done; csv->line++) {
		size_t length = strcspn(csv->rest, "\r\n");

		if (!*csv->rest)
			return kerf_fail(error,
					 "line %zu opens a quote that is never closed" QUOTING_FIX,
					 first_line);
		if (csv->rest + length - start > KERF_CSV_MAX_ROW_BYTES)
			return kerf_fail(error,
					 "line %zu starts a row that is longer than the limit of 1 "
					 "MiB" KERF_FIX "shorten it, or close its quote",
					 first_line);
		if (!feed(csv, csv->rest, length) || !feed(csv, "\n", 1))
			return kerf_fail(error, "line %zu has a stray quote" QUOTING_FIX,
					 first_line);
		csv->rest += length;
		csv->rest += strncmp(csv->rest, "\r\n", 2) == 0 ? 2 : *csv->rest != '\0';
	}
	return true;
}

bool kerf_csv_next(KerfCsv *csv, KerfCsvRow *row, GError **error)
{
	*row = (KerfCsvRow){ 0 };
	for (csv->has_content = false; !csv->has_content;) {
		if (!*csv->rest)
			return true;
		g_ptr_array_set_size(csv->cells, 0);
		g_string_chunk_clear(csv->strings);
		row->line = csv->line;
		if (!read_row(csv, error))
			return false;
	}
	row->cells = (const char *const *)csv->cells->pdata;
	row->count = csv->cells->len;
	row->offset = csv->rest - csv->text;
	return true;
}

int kerf_csv_find_column(const KerfCsvRow *row, const char *name, size_t start)
{
	for (size_t i = start; i < row->count; i++) {
		g_autofree char *cell = g_strstrip(g_strdup(row->cells[i]));

		if (g_ascii_strcasecmp(cell, name) == 0)
			return (int)i;
	}
	return -1;
}

static bool has_all(const KerfCsvRow *row, const char *const *names)
{
	while (*names && kerf_csv_find_column(row, *names, 0) >= 0)
		names++;
	return !*names;
}

KerfCsv *kerf_csv_find_header(const char *text, const char *const *names, KerfCsvRow *header)
{
	for (const char *separator = SEPARATORS; *separator; separator++) {
		g_autoptr(KerfCsv) csv = kerf_csv_new(text, *separator);

		for (int i = 0; i <= MAX_TITLE_ROWS && kerf_csv_next(csv, header, NULL); i++) {
			if (has_all(header, names))
				return g_steal_pointer(&csv);
		}
	}
	return NULL;
}
