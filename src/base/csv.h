/* Reading CSV and its relatives, with libcsv. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define KERF_CSV_MAX_ROW_BYTES (1 << 20)

typedef struct KerfCsv KerfCsv;

typedef struct {
	const char *const *cells; /* without their quotes, or else without the spaces around them */
	size_t count;             /* 0 at the end of the text */
	size_t line;              /* where the row starts, from 1 */
	size_t offset;            /* of its end */
} KerfCsvRow;

/* @text must outlive the reader. */
KerfCsv *kerf_csv_new(const char *text, char separator);
void kerf_csv_free(KerfCsv *csv);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfCsv, kerf_csv_free)

/* Lends the next row that has something in a cell. An error names the line, and no file. */
bool kerf_csv_next(KerfCsv *csv, KerfCsvRow *row, GError **error);

/* The index of the first cell from @start that is @name in any case, or -1. */
int kerf_csv_find_column(const KerfCsvRow *row, const char *name, size_t start);

/*
 * Looks in the first few rows of @text, with each usual separator, for a header that has all of
 * @names, which end with NULL. Returns a reader that has just read @header, or NULL.
 */
KerfCsv *kerf_csv_find_header(const char *text, const char *const *names, KerfCsvRow *header);

char kerf_csv_get_separator(KerfCsv *csv);
