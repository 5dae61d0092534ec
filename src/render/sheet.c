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

static void place_bar(KerfSheet *sheet, int source)
{
	sheet->bar = source;
	for (size_t row = 0; row < sheet->n_rows; row++)
		sheet->longest_bar = fmax(sheet->longest_bar,
					  kerf_value_to_double(get_value(sheet, row, source)));
}

static void place_column(KerfSheet *sheet, int source)
{
	const KerfColumn *column = get_column(sheet, source);
	bool is_optional =
		column->show == KERF_SHOW_IF_ANY || column->show == KERF_SHOW_BARE_IF_KNOWN;

	if (column->show == KERF_SHOW_NEVER || (is_optional && !has_any(sheet, source)))
		return;
	if (column->show == KERF_SHOW_BAR)
		place_bar(sheet, source);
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

	for (i = 0; i < sheet->sources->len; i++)
		cells[i] = format_cell(sheet, row, get_source(sheet, i));
	if (sheet->bar >= 0)
		cells[i] = kerf_cell_bar(kerf_value_to_double(get_value(sheet, row, sheet->bar)) /
					 sheet->longest_bar);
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

		cells[i] = column->additive && is_known
				   ? kerf_cell_text(column, sum_others(sheet, source))
				   : g_strdup("");
	}
	if (!is_known)
		cells[sheet->n_numbers] = g_strdup("more (--all lists them)");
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
