#include "exchange/table/csv.h"

#include "base/csv.h"
#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "base/units.h"
#include "exchange/table/numerals.h"
#include "profile/label.h"

/* On a tie the earlier wins, since a comma may also be a decimal mark. */
#define SEPARATORS ";\t|,"
#define MAX_TITLE_ROWS 20

typedef struct {
	char separator;
	size_t line, width;
} HeaderPlace;

typedef struct {
	const char *text;
	HeaderPlace place;
	GPtrArray *names; /* "" for a column that has none */
	KerfMark mark;
	unsigned marks_seen;
	size_t n_rows;
	bool has_nameless_cells;
	KerfDraft *rows;
} Reading;

static bool has_number(const KerfCsvRow *row)
{
	for (size_t i = 0; i < row->count; i++)
		if (kerf_numeral_get_mark(row->cells[i]) ||
		    !isnan(kerf_value_to_double(kerf_numeral_read(row->cells[i], KERF_MARK_POINT))))
			return true;
	return false;
}

static size_t count_filled(const KerfCsvRow *row)
{
	size_t count = 0;

	for (size_t i = 0; i < row->count; i++)
		count += *row->cells[i] != '\0';
	return count;
}

/* The widest row of words that has numbers below it. Titles above it are narrower, or no nearer. */
static HeaderPlace find_header(const char *text)
{
	HeaderPlace best = { 0 };

	for (const char *separator = SEPARATORS; *separator; separator++) {
		g_autoptr(KerfCsv) csv = kerf_csv_new(text, *separator);
		HeaderPlace last = { 0 };
		KerfCsvRow row;

		for (int i = 0;
		     i <= MAX_TITLE_ROWS + 1 && kerf_csv_next(csv, &row, NULL) && row.count; i++) {
			if (has_number(&row))
				best = last.width > best.width ? last : best;
			else if (count_filled(&row) >= last.width)
				last = (HeaderPlace){ *separator, row.line, count_filled(&row) };
		}
	}
	return best;
}

static char *trim(const char *cell)
{
	return g_strstrip(g_strdup(kerf_file_skip_bom(cell)));
}

static bool read_header(Reading *reading, const KerfCsvRow *row, GError **error)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

	for (size_t i = 0; i < row->count; i++) {
		char *name = trim(row->cells[i]);
		g_autofree char *safe = kerf_text_sanitize(name);

		g_ptr_array_add(reading->names, name);
		if (!*name)
			continue;
		if (!g_hash_table_add(seen, name))
			return kerf_fail(
				error, "it has two columns called %s" KERF_FIX "rename one", safe);
		kerf_draft_get_column(reading->rows, name)->unit = kerf_label_guess_unit(name);
	}
	return true;
}

/* As in files that were joined with cat. */
static bool repeats_header(const Reading *reading, const KerfCsvRow *row)
{
	for (size_t i = 0; i < row->count; i++) {
		g_autofree char *cell = trim(row->cells[i]);

		if (!g_str_equal(cell, i < reading->names->len ? reading->names->pdata[i] : ""))
			return false;
	}
	return true;
}

static bool holds_data(const Reading *reading, const KerfCsvRow *row)
{
	return !repeats_header(reading, row) && (*row->cells[0] != '#' || count_filled(row) != 1);
}

/* This first pass keeps no cell, so a table that is too large is refused in little memory. */
static bool survey_row(Reading *reading, const KerfCsvRow *row, GError **error)
{
	if (!reading->names->len)
		return read_header(reading, row, error);
	for (size_t i = 0; i < row->count; i++)
		reading->marks_seen |= kerf_numeral_get_mark(row->cells[i]);
	reading->n_rows += holds_data(reading, row);
	return kerf_draft_check_room(reading->rows, reading->n_rows, error);
}

static bool add_row(Reading *reading, const KerfCsvRow *row, GError **error)
{
	if (!holds_data(reading, row))
		return true;
	for (size_t i = 0; i < row->count; i++) {
		g_autofree char *cell = trim(row->cells[i]);

		if (!*cell)
			continue;
		if (i >= reading->names->len)
			return kerf_fail(error,
					 "it has %zu cells, and the header has %u" KERF_FIX
					 "quote any cell that holds the separator",
					 row->count, reading->names->len);
		if (*(const char *)reading->names->pdata[i])
			kerf_draft_set(reading->rows, reading->names->pdata[i],
				       kerf_numeral_read(cell, reading->mark));
		else
			reading->has_nameless_cells = true;
	}
	return kerf_draft_end_row(reading->rows, error);
}

/* Hands @take the header and each row below it. */
static bool read_rows(Reading *reading, bool (*take)(Reading *, const KerfCsvRow *, GError **),
		      GError **error)
{
	g_autoptr(KerfCsv) csv = kerf_csv_new(reading->text, reading->place.separator);
	KerfCsvRow row;

	while (kerf_csv_next(csv, &row, error)) {
		if (!row.count)
			return true;
		if (row.line >= reading->place.line && !take(reading, &row, error)) {
			g_prefix_error(error, "line %zu: ", row.line);
			break;
		}
	}
	return false;
}

static void choose_mark(Reading *reading, KerfProfile *profile)
{
	unsigned proven = reading->marks_seen & ~KERF_MARK_UNSURE;

	reading->mark =
		proven == KERF_MARK_POINT || proven == KERF_MARK_COMMA ? proven : KERF_MARK_UNSURE;
	if (reading->marks_seen == KERF_MARK_UNSURE && reading->place.separator == ';') {
		reading->mark = strchr(reading->text, ',') ? KERF_MARK_COMMA : KERF_MARK_POINT;
		kerf_profile_add_note(profile,
				      "a number such as 1%c500 is read as one and a half; if that "
				      "mark groups thousands, save the file without it",
				      reading->mark == KERF_MARK_COMMA ? ',' : '.');
	}
}

bool kerf_csv_table_read(const char *text, KerfDraft *rows, KerfProfile *profile, GError **error)
{
	g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
	Reading reading = { text, find_header(text), names, .rows = rows };

	if (!text[strspn(text, " \t\r\n")])
		return kerf_fail(error, "it is empty" KERF_FIX
					"check that it was written and copied whole");
	if (!reading.place.width)
		return kerf_fail(error,
				 "it has no header with plain numbers below it" KERF_FIX
				 "name the columns in a first row such as size,time, and part the "
				 "cells by commas, semicolons or tabs");
	if (!read_rows(&reading, survey_row, error))
		return false;
	choose_mark(&reading, profile);
	if (!read_rows(&reading, add_row, error))
		return false;
	if (reading.has_nameless_cells)
		kerf_profile_add_note(profile, "a column with no name is left out");
	return true;
}

void kerf_csv_table_finish(KerfDraft *rows, KerfProfile *profile)
{
	KerfTable *table = kerf_draft_finish(rows, (KerfSchema){ .name = "rows" }, profile);
	size_t count = kerf_table_count_rows(table);

	kerf_profile_set_headline(profile, "a table of %s %s", kerf_format_count(count).text,
				  count == 1 ? "row" : "rows");
	kerf_profile_set_summary(profile, "rows", kerf_uint(count));
}
