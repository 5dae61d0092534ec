/*
 * Rows of values under a schema. A cell takes 9 bytes, and equal strings are stored once.
 * Features get their tables from kerf_profile_add_table().
 */
#pragma once

#include <glib.h>

#include "profile/schema.h"
#include "profile/value.h"

typedef struct KerfTable KerfTable;

/* Copies @schema, so it may also be built at run time. */
KerfTable *kerf_table_new(const KerfSchema *schema);
void kerf_table_free(KerfTable *table);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfTable, kerf_table_free)

const KerfSchema *kerf_table_get_schema(const KerfTable *table);
size_t kerf_table_count_rows(const KerfTable *table);

/* The index of the column @name, or -1. */
int kerf_table_find_column(const KerfTable *table, const char *name);

/* Whether a column of @type may hold @value. Every column may hold a null. */
bool kerf_type_accepts(KerfType type, KerfValue value);

/* Appends a row with one value for each column, in order. Strings are copied. */
void kerf_table_add_row(KerfTable *table, const KerfValue *values, size_t count);

/* kerf_table_add(table, kerf_string(name), kerf_uint(calls), kerf_null()); */
#define kerf_table_add(table, ...)                                                                 \
	kerf_table_add_row(table, (KerfValue[]){ __VA_ARGS__ },                                    \
			   sizeof((KerfValue[]){ __VA_ARGS__ }) / sizeof(KerfValue))

/* A string lasts as long as its row. */
KerfValue kerf_table_get(const KerfTable *table, size_t row, size_t column);

typedef enum {
	KERF_ASCENDING,
	KERF_DESCENDING,
} KerfOrder;

/* Sorts by @column, which must exist, with nulls last. Stable: sort by the tie-breaker first. */
void kerf_table_sort(KerfTable *table, const char *column, KerfOrder order);

/* Removes the rows for which @keeps is false. It may read only the row that it is given. */
void kerf_table_filter(KerfTable *table, bool (*keeps)(const KerfTable *, size_t row, void *data),
		       void *data);

/* Overrides the schema's hint, for a table whose interest depends on the run. */
void kerf_table_set_on_request(KerfTable *table, bool on_request);

/* Where the rows of a table come from when there may be too many to hold. */
typedef struct {
	/* Adds the next few rows to @table, or none at the end. */
	bool (*add_rows)(KerfTable *table, void *data, GError **error);
	GDestroyNotify free_data;
	void *data;
} KerfRowSource;

/*
 * Makes the empty @table a window on the rows of @source, which it takes over, and reads the first
 * windowful. The rows pass by once, so such a table can be shown or saved once, and not sorted.
 */
bool kerf_table_stream(KerfTable *table, KerfRowSource source, GError **error);
bool kerf_table_is_streamed(const KerfTable *table);

/*
 * Replaces the rows with the next windowful, or returns false. A reader of any table loops with
 * do { ... } while (kerf_table_advance(table)), and then calls kerf_table_check().
 */
bool kerf_table_advance(KerfTable *table);

/* Fails if the source did. The rows before its failure have still passed by. */
bool kerf_table_check(const KerfTable *table, GError **error);
