/*
 * Writes an SQLite database from front to back, as https://sqlite.org/fileformat2.html describes
 * it. Each page is filled once and never read again, which spares the work of INSERT.
 */
#pragma once

#include <stdio.h>

#include "profile/value.h"

/* In the file's header, where it tells Kerf's databases from others. */
#define KERF_SQLITE_APPLICATION "Kerf"
#define KERF_SQLITE_MAGIC "SQLite format 3"

typedef struct KerfPages KerfPages;

/* @out must be empty and seekable. The caller checks it for errors. */
KerfPages *kerf_pages_new(FILE *out);
/* Writes the schema and the header, and frees @pages. */
void kerf_pages_finish(KerfPages *pages);

/* Adds a row to the table at hand. */
void kerf_pages_add_row(KerfPages *pages, const KerfValue *cells, size_t count);
/* Makes the rows since the last call the table @name, as @declaration creates it. */
void kerf_pages_end_table(KerfPages *pages, const char *name, const char *declaration);
