/*
 * Collects a log's rows, and then hands them out sorted. A field's type suits all its values under
 * one event name. Rows that leave out different fields are different kinds of event, of one name.
 */
#pragma once

#include "exchange/log/scalar.h"
#include "recording/source/source.h"

typedef struct KerfRows KerfRows;

typedef struct {
	const char *time, *name, *stream; /* each may be NULL */
	KerfComma comma;
	size_t offset; /* in the text, for progress */
} KerfRowHead;

/* @size is that of the text. */
KerfRows *kerf_rows_new(const char *path, uint64_t unit_ns, size_t size);
void kerf_rows_free(KerfRows *rows);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfRows, kerf_rows_free)

/* Returns its number, or -1. */
int kerf_rows_add_column(KerfRows *rows, const char *name, GError **error);

/* @text must last until the row ends. A row has each column at most once. */
void kerf_rows_add_cell(KerfRows *rows, int column, const char *text, KerfScalarTraits traits);
bool kerf_rows_end(KerfRows *rows, KerfRowHead head, GError **error);

/* Turns @rows into their source. */
KerfSource *kerf_rows_finish(KerfRows *rows);
