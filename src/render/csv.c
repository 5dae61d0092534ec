/* One table as RFC 4180 CSV, with LF line ends and values in full. */
#include "base/room.h"
#include "base/text.h"
#include "render/formats.h"

#define BLOCK_BYTES 65536

/* Where the last text of a column stands in the block. In long tables the next is often the same.
 */
typedef struct {
	const char *text;
	size_t start, length;
} Spelling;

static void append_safe_text(GString *block, const char *text, size_t length)
{
	/* Some spreadsheets split at a semicolon. */
	bool is_quoted = strpbrk(text, "\",;");
	const char *first = text;
	char *end = kerf_room_reserve(block, 2 * length + strlen("\"'\""));

	while (*first == ' ')
		first++;
	if (is_quoted)
		*end++ = '"';
	/* A spreadsheet would run these as formulas. */
	if (*first == '=' || *first == '+' || *first == '-' || *first == '@')
		*end++ = '\'';
	for (; *text; text++) {
		if (*text == '"')
			*end++ = '"';
		*end++ = *text;
	}
	if (is_quoted)
		*end++ = '"';
	kerf_room_end_at(block, end);
}

static void append_text(GString *block, const char *text)
{
	size_t plain = kerf_text_span_ascii(text);
	char *safe;

	if (!text[plain]) {
		append_safe_text(block, text, plain);
		return;
	}
	safe = kerf_text_sanitize(text);
	append_safe_text(block, safe, strlen(safe));
	g_free(safe);
}

static void append_cell(GString *block, KerfValue value, Spelling *last)
{
	size_t start = block->len;

	if (value.kind != KERF_VALUE_STRING) {
		kerf_room_end_at(
			block,
			kerf_value_put(kerf_room_reserve(block, KERF_VALUE_TEXT_SIZE), value));
	} else if (value.string == last->text) {
		kerf_room_reserve(block, last->length);
		kerf_room_put(block, block->str + last->start, last->length);
	} else {
		append_text(block, value.string);
		*last = (Spelling){ value.string, start, block->len - start };
	}
}

static void end_line(GString *block, size_t start)
{
	/* Readers skip a blank line, which would lose a row of one empty cell. */
	if (block->len == start)
		g_string_append(block, "\"\"");
	g_string_append_c(block, '\n');
}

/* Writes a block of the rows from @row on, and returns the next. */
static size_t write_block(GString *block, const KerfTable *table, size_t row, FILE *out)
{
	size_t columns = kerf_table_get_schema(table)->n_columns;
	g_autofree Spelling *spellings = g_new0(Spelling, columns);

	for (; row < kerf_table_count_rows(table) && block->len < BLOCK_BYTES; row++) {
		size_t start = block->len;

		for (size_t i = 0; i < columns; i++) {
			if (i)
				g_string_append_c(block, ',');
			append_cell(block, kerf_table_get(table, row, i), &spellings[i]);
		}
		end_line(block, start);
	}
	fwrite(block->str, 1, block->len, out);
	g_string_truncate(block, 0);
	return row;
}

void kerf_render_csv(KerfTable *table, FILE *out)
{
	const KerfSchema *schema = kerf_table_get_schema(table);
	g_autoptr(GString) block = g_string_new(NULL);

	for (size_t i = 0; i < schema->n_columns; i++)
		append_text(g_string_append(block, i ? "," : ""), schema->columns[i].name);
	end_line(block, 0);
	do {
		size_t row = 0;

		do
			row = write_block(block, table, row, out);
		while (row < kerf_table_count_rows(table) && !ferror(out));
	} while (!ferror(out) && kerf_table_advance(table));
}
