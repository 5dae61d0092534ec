/*
 * A table as people see it, after its hints: numbers first, then names, then "where". Text and
 * Markdown share it. Rows are made on demand, so a long table is never held as text. The first
 * window of a streamed table decides which columns there are.
 */
#pragma once

#include "profile/table.h"

typedef struct {
	size_t n_columns;
	size_t n_numbers; /* the leading columns, which align right */
	size_t n_rows;    /* shown, of the current window */
	size_t n_others;  /* left out; of a streamed table, only some of them */

	KerfTable *table;
	size_t *picked;         /* the table's row behind each one, if they are not its first */
	size_t room;            /* for more rows */
	GArray *sources;        /* of int: the table's column behind each one before "where" */
	int file, line, module; /* the table's columns behind "where", or -1 */
	int bar;                /* the same for a bar, which takes the place of "where" */
	int unit;               /* and for the unit of each row */
	double longest_bar;
	char *cwd;
} KerfSheet;

/* A @max_rows of 0 shows all. @table must outlive the sheet. */
KerfSheet *kerf_sheet_new(KerfTable *table, size_t max_rows);
void kerf_sheet_free(KerfSheet *sheet);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfSheet, kerf_sheet_free)

/* Moves on to a streamed table's next window, if there is one. */
bool kerf_sheet_advance(KerfSheet *sheet);

/* These return sanitized cells, which the caller owns. */
GStrv kerf_sheet_headings(const KerfSheet *sheet);
GStrv kerf_sheet_row(const KerfSheet *sheet, size_t row);

/* The rows left out: a sum or a blank under each number, and then one cell that counts them. */
GStrv kerf_sheet_others(const KerfSheet *sheet);

/* Lends what to call @table, unsanitized, or NULL if it is @alone and needs no introduction. */
const char *kerf_sheet_get_title(const KerfTable *table, bool alone);
