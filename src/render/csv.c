/* One table as RFC 4180 CSV, with LF line ends and values in full. */
#include "base/text.h"
#include "render/formats.h"

static void append_text(GString *line, const char *text)
{
	g_autofree char *safe = kerf_text_sanitize(text);
	/* Some spreadsheets split at a semicolon. */
	const char *quote = strpbrk(safe, "\",;") ? "\"" : "";
	char first = safe[strspn(safe, " ")];

	g_string_append(line, quote);
	/* A spreadsheet would run these as formulas. */
	if (first && strchr("=+-@", first))
		g_string_append_c(line, '\'');
	for (const char *c = safe; *c; c++) {
		if (*c == '"')
			g_string_append_c(line, '"');
		g_string_append_c(line, *c);
	}
	g_string_append(line, quote);
}

static void append_cell(GString *line, size_t column, KerfValue value)
{
	char buffer[KERF_VALUE_TEXT_SIZE];

	if (column)
		g_string_append_c(line, ',');
	if (value.kind == KERF_VALUE_STRING)
		append_text(line, value.string);
	else
		g_string_append(line, kerf_value_to_text(value, buffer));
}

static void end_line(GString *line, FILE *out)
{
	/* Readers skip a blank line, which would lose a row of one empty cell. */
	fprintf(out, "%s\n", line->len ? line->str : "\"\"");
	g_string_truncate(line, 0);
}

void kerf_render_csv(KerfTable *table, FILE *out)
{
	const KerfSchema *schema = kerf_table_get_schema(table);
	g_autoptr(GString) line = g_string_new(NULL);

	for (size_t i = 0; i < schema->n_columns; i++)
		append_cell(line, i, kerf_string(schema->columns[i].name));
	end_line(line, out);
	do {
		for (size_t row = 0; row < kerf_table_count_rows(table) && !ferror(out); row++) {
			for (size_t i = 0; i < schema->n_columns; i++)
				append_cell(line, i, kerf_table_get(table, row, i));
			end_line(line, out);
		}
	} while (!ferror(out) && kerf_table_advance(table));
}
