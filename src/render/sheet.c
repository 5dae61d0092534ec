#include "render/sheet.h"

#include "base/units.h"
#include "render/cell.h"

static const KerfColumn *get_column(const KerfSheet *sheet, int source)
{
	return &kerf_table_get_schema(sheet->table)->columns[source];
}

static int get_source(const KerfSheet *sheet, size_t column)
{
	return g_array_index(sheet->sources, int, column);
}

static KerfValue get_value(const KerfSheet *sheet, size_t row, int source)
{
	return source < 0 ? kerf_null() : kerf_table_get(sheet->table, row, source);
}

static bool has_any(const KerfSheet *sheet, int source)
{
	for (size_t row = 0; row < kerf_table_count_rows(sheet->table); row++) {
		KerfValue value = get_value(sheet, row, source);

		if (get_column(sheet, MAX(source, 0))->show == KERF_SHOW_BARE_IF_KNOWN &&
		    value.kind != KERF_VALUE_NULL)
			return true;
		if (value.kind == KERF_VALUE_STRING ? value.string[0] != '\0'
						    : fabs(kerf_value_to_double(value)) > 0)
			return true;
	}
	return false;
}

static size_t get_row(const KerfSheet *sheet, size_t shown)
{
	return sheet->picked ? sheet->picked[shown] : shown;
}

static double get_bar(const KerfSheet *sheet, size_t row)
{
	return kerf_value_to_double(get_value(sheet, row, sheet->bar));
}

static void place_column(KerfSheet *sheet, int source)
{
	const KerfColumn *column = get_column(sheet, source);
	bool is_optional =
		column->show == KERF_SHOW_IF_ANY || column->show == KERF_SHOW_BARE_IF_KNOWN;

	if (column->show == KERF_SHOW_NEVER || (is_optional && !has_any(sheet, source)))
		return;
	if (column->show == KERF_SHOW_BAR)
		sheet->bar = source;
	if (column->show == KERF_SHOW_WHERE_FILE)
		sheet->file = source;
	else if (column->show == KERF_SHOW_WHERE_LINE)
		sheet->line = source;
	else if (column->show == KERF_SHOW_WHERE_MODULE)
		sheet->module = source;
	else if (column->type == KERF_STRING)
		g_array_append_val(sheet->sources, source);
	else
		g_array_insert_val(sheet->sources, sheet->n_numbers++, source);
}

static void take_rows(KerfSheet *sheet)
{
	size_t all_rows = kerf_table_count_rows(sheet->table);

	sheet->n_rows = MIN(sheet->room, all_rows);
	sheet->n_others = all_rows - sheet->n_rows;
	sheet->room -= sheet->n_rows;
}

/* A table may hold several charts, which the names in its key tell apart. */
static bool are_in_one_chart(const KerfSheet *sheet, size_t row, size_t other)
{
	for (int i = 0; i < (int)kerf_table_get_schema(sheet->table)->n_columns; i++) {
		KerfValue a = get_value(sheet, row, i), b = get_value(sheet, other, i);

		if (get_column(sheet, i)->key && a.kind == KERF_VALUE_STRING &&
		    (b.kind != KERF_VALUE_STRING || !g_str_equal(a.string, b.string)))
			return false;
	}
	return true;
}

static void finish_histogram(KerfSheet *sheet)
{
	for (; sheet->n_others && are_in_one_chart(sheet, sheet->n_rows - 1, sheet->n_rows);
	     sheet->n_others--)
		sheet->n_rows++;
}

/* Keeps both ends, and of each stretch between them the longest bar, so that no peak is lost. */
static void thin_series(KerfSheet *sheet)
{
	size_t last = sheet->n_rows + sheet->n_others - 1;
	size_t ends = sheet->n_rows > 2, stretches = sheet->n_rows - 2 * ends;
	size_t between = last + 1 - 2 * ends;

	if (!are_in_one_chart(sheet, 0, last))
		return;
	sheet->picked = g_new0(size_t, sheet->n_rows);
	sheet->picked[sheet->n_rows - 1] = last;
	for (size_t i = 0; i < stretches; i++) {
		size_t best = ends + i * between / stretches;

		for (size_t row = best; row < ends + (i + 1) * between / stretches; row++)
			if (get_bar(sheet, row) > get_bar(sheet, best))
				best = row;
		sheet->picked[ends + i] = best;
	}
}

/* The first rows of a ranking are what matters of it, but those of a chart are not. */
static void fit_chart(KerfSheet *sheet)
{
	KerfView view = kerf_table_get_schema(sheet->table)->view;
	bool is_cut = sheet->n_others && !kerf_table_is_streamed(sheet->table);

	if (is_cut && view == KERF_VIEW_HISTOGRAM)
		finish_histogram(sheet);
	else if (is_cut && view == KERF_VIEW_SERIES)
		thin_series(sheet);
	for (size_t row = 0; sheet->bar >= 0 && row < sheet->n_rows; row++)
		sheet->longest_bar = fmax(sheet->longest_bar, get_bar(sheet, get_row(sheet, row)));
}

KerfSheet *kerf_sheet_new(KerfTable *table, size_t max_rows)
{
	KerfSheet *sheet = g_new0(KerfSheet, 1);

	sheet->table = table;
	sheet->room = max_rows ?: SIZE_MAX;
	take_rows(sheet);
	sheet->sources = g_array_new(FALSE, FALSE, sizeof(int));
	sheet->file = sheet->line = sheet->module = sheet->bar = -1;
	sheet->unit = kerf_table_find_column(table, "unit");
	sheet->cwd = g_get_current_dir();
	for (size_t i = 0; i < kerf_table_get_schema(table)->n_columns; i++)
		place_column(sheet, (int)i);
	fit_chart(sheet);
	sheet->n_columns = sheet->sources->len;
	if (sheet->bar >= 0 || has_any(sheet, sheet->file) || has_any(sheet, sheet->module))
		sheet->n_columns++;
	return sheet;
}

void kerf_sheet_free(KerfSheet *sheet)
{
	if (!sheet)
		return;
	g_array_unref(sheet->sources);
	g_free(sheet->picked);
	g_free(sheet->cwd);
	g_free(sheet);
}

bool kerf_sheet_advance(KerfSheet *sheet)
{
	if (sheet->n_others || !kerf_table_advance(sheet->table))
		return false;
	take_rows(sheet);
	return true;
}

GStrv kerf_sheet_headings(const KerfSheet *sheet)
{
	GStrv cells = g_new0(char *, sheet->n_columns + 1);
	size_t i;

	for (i = 0; i < sheet->sources->len; i++)
		cells[i] = kerf_cell_heading(get_column(sheet, get_source(sheet, i)));
	if (i < sheet->n_columns)
		cells[i] = g_strdup(sheet->bar < 0 ? "where" : "");
	return cells;
}

static char *format_cell(const KerfSheet *sheet, size_t row, int source)
{
	KerfColumn column = *get_column(sheet, source);

	if (column.show == KERF_SHOW_ROW_UNIT) {
		KerfValue unit = get_value(sheet, row, sheet->unit);

		column.unit = unit.kind == KERF_VALUE_STRING ? unit.string : NULL;
	}
	return kerf_cell_text(&column, get_value(sheet, row, source));
}

GStrv kerf_sheet_row(const KerfSheet *sheet, size_t row)
{
	GStrv cells = g_new0(char *, sheet->n_columns + 1);
	size_t i;

	row = get_row(sheet, row);
	for (i = 0; i < sheet->sources->len; i++)
		cells[i] = format_cell(sheet, row, get_source(sheet, i));
	if (sheet->bar >= 0)
		cells[i] = kerf_cell_bar(get_bar(sheet, row) / sheet->longest_bar);
	else if (i < sheet->n_columns)
		cells[i] = kerf_cell_where(get_value(sheet, row, sheet->file),
					   get_value(sheet, row, sheet->line),
					   get_value(sheet, row, sheet->module), sheet->cwd);
	return cells;
}

static KerfValue sum_others(const KerfSheet *sheet, int source)
{
	double sum = 0;

	for (size_t row = sheet->n_rows; row < sheet->n_rows + sheet->n_others; row++) {
		double number = kerf_value_to_double(get_value(sheet, row, source));

		sum += isnan(number) ? 0 : number;
	}
	if (get_column(sheet, source)->type != KERF_NUMBER && fabs(sum) < 0x1p63)
		return kerf_int((int64_t)sum);
	return kerf_real(sum);
}

GStrv kerf_sheet_others(const KerfSheet *sheet)
{
	GStrv cells = g_new0(char *, sheet->n_numbers + 2);
	bool is_known = !kerf_table_is_streamed(sheet->table);

	for (size_t i = 0; i < sheet->n_numbers; i++) {
		int source = get_source(sheet, i);
		const KerfColumn *column = get_column(sheet, source);

		cells[i] = column->additive && is_known && !sheet->picked
				   ? kerf_cell_text(column, sum_others(sheet, source))
				   : g_strdup("");
	}
	if (!is_known)
		cells[sheet->n_numbers] = g_strdup("more (--all lists them)");
	else if (sheet->picked)
		cells[sheet->n_numbers] = g_strconcat(kerf_format_count(sheet->n_others).text,
						      " more in between (--all lists them)", NULL);
	else
		cells[sheet->n_numbers] =
			g_strconcat(kerf_format_count(sheet->n_others).text,
				    sheet->n_others == 1 ? " other (--all lists it)"
							 : " others (--all lists them)",
				    NULL);
	return cells;
}

const char *kerf_sheet_get_title(const KerfTable *table, bool alone)
{
	const KerfSchema *schema = kerf_table_get_schema(table);

	return schema->title ?: alone ? NULL : schema->name;
}
