/* Cells of a table, by column name. A saved profile may lack any column. */
#pragma once

#include "profile/profile.h"

/* @table may be NULL. */
static inline size_t kerf_cells_count_rows(const KerfTable *table)
{
	return table ? kerf_table_count_rows(table) : 0;
}

static inline KerfValue kerf_cells_get(const KerfTable *table, size_t row, const char *column)
{
	int index = kerf_table_find_column(table, column);

	return index < 0 ? kerf_null() : kerf_table_get(table, row, index);
}

/* NaN if it is not a number. */
static inline double kerf_cells_get_number(const KerfTable *table, size_t row, const char *column)
{
	return kerf_value_to_double(kerf_cells_get(table, row, column));
}

/* "" if it is not text. */
static inline const char *kerf_cells_get_text(const KerfTable *table, size_t row,
					      const char *column)
{
	KerfValue value = kerf_cells_get(table, row, column);

	return value.kind == KERF_VALUE_STRING ? value.string : "";
}
