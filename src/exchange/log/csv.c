/* An event log as CSV. */
#include "base/csv.h"
#include "base/error.h"
#include "base/file.h"
#include "base/plain_text.h"
#include "exchange/log/syntax.h"

#define SHOWN_HEADER_CHARACTERS 60

static const char *const required[] = { "time", "name", NULL };

typedef struct {
	int time, name, stream;
	GArray *columns; /* of int: the number of each as a field, or -1 */
	KerfComma comma;
} Header;

bool kerf_log_is_csv(const char *start)
{
	KerfCsvRow header;
	g_autoptr(KerfCsv) csv = kerf_csv_find_header(start, required, &header);

	return csv != NULL;
}

static bool fail_without_header(const char *text, GError **error)
{
	const char *line = text + strspn(text, " \t\r\n");
	g_autofree char *whole = g_strndup(line, strcspn(line, "\r\n"));
	g_autofree char *shown =
		g_utf8_substring(whole, 0, MIN(g_utf8_strlen(whole, -1), SHOWN_HEADER_CHARACTERS));

	if (!*line)
		return kerf_fail(error, "it is empty" KERF_FIX
					"check that it was written and copied whole");
	return kerf_fail(
		error,
		"it has no header with the columns time and name" KERF_CAUSE
		"line %zu is: %s" KERF_FIX
		"call two columns time and name, in a first row such as: time,name,size" KERF_OR
		"add --as table, if it holds measurements and no events",
		kerf_plain_text_find_line(text, line - text), shown);
}

static bool find_once(const KerfCsvRow *row, const char *name, int *index, GError **error)
{
	*index = kerf_csv_find_column(row, name, 0);
	return *index < 0 || kerf_csv_find_column(row, name, *index + 1) < 0 ||
	       kerf_fail(error, "line %zu has two columns called %s" KERF_FIX "rename one",
			 row->line, name);
}

static bool read_header(const KerfCsvRow *row, Header *header, KerfRows *rows, GError **error)
{
	if (!find_once(row, "time", &header->time, error) ||
	    !find_once(row, "name", &header->name, error) ||
	    !find_once(row, "stream", &header->stream, error))
		return false;
	for (int i = 0; i < (int)row->count; i++) {
		g_autofree char *name = g_strstrip(g_strdup(row->cells[i]));
		int column = -1;

		if (i != header->time && i != header->name && i != header->stream &&
		    (column = kerf_rows_add_column(rows, name, error)) < 0)
			return false;
		g_array_append_val(header->columns, column);
	}
	return true;
}

static const char *get_cell(const KerfCsvRow *row, int index)
{
	return index >= 0 && (size_t)index < row->count && *row->cells[index] ? row->cells[index]
									      : NULL;
}

static char *join_cells(const KerfCsvRow *row)
{
	GString *joined = g_string_new(NULL);

	for (size_t i = 0; i < row->count; i++)
		g_string_append_printf(joined, "%s\n", kerf_file_skip_bom(row->cells[i]));
	return g_string_free(joined, FALSE);
}

/* As in logs that were joined with cat. */
static bool repeats_header(const KerfCsvRow *row, const Header *header, const char *first_header)
{
	const char *time = get_cell(row, header->time);
	g_autofree char *joined = time && !g_ascii_isdigit(*time) ? join_cells(row) : NULL;

	return g_strcmp0(joined, first_header) == 0;
}

static bool read_row(const KerfCsvRow *row, const Header *header, KerfRows *rows, GError **error)
{
	for (size_t i = 0; i < row->count; i++) {
		if (!*row->cells[i])
			continue;
		if (i >= header->columns->len)
			return kerf_fail(error,
					 "it has %zu cells, and the header has %u" KERF_FIX
					 "quote any cell that holds the separator",
					 row->count, header->columns->len);
		if (g_array_index(header->columns, int, i) >= 0)
			kerf_rows_add_cell(rows, g_array_index(header->columns, int, i),
					   row->cells[i],
					   kerf_scalar_classify(row->cells[i], header->comma));
	}
	return kerf_rows_end(
		rows,
		(KerfRowHead){ get_cell(row, header->time), get_cell(row, header->name),
			       get_cell(row, header->stream), header->comma, row->offset },
		error);
}

bool kerf_log_parse_csv(const char *text, KerfRows *rows, GError **error)
{
	KerfCsvRow row;
	g_autoptr(KerfCsv) csv = kerf_csv_find_header(text, required, &row);
	g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(int));
	g_autofree char *first_header = NULL;
	Header header = { .columns = columns };
	char separator;

	if (!csv)
		return fail_without_header(text, error);
	separator = kerf_csv_get_separator(csv);
	header.comma = separator == ';'   ? KERF_COMMA_DECIMAL
		       : separator == ',' ? KERF_COMMA_TEXT
					  : KERF_COMMA_UNSURE;
	if (!read_header(&row, &header, rows, error))
		return false;
	first_header = join_cells(&row);
	while (kerf_csv_next(csv, &row, error)) {
		if (!row.count)
			return true;
		if (!repeats_header(&row, &header, first_header) &&
		    !read_row(&row, &header, rows, error)) {
			g_prefix_error(error, "line %zu: ", row.line);
			break;
		}
	}
	return false;
}
