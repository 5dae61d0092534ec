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

/* A string lasts as long as the table. */
KerfValue kerf_table_get(const KerfTable *table, size_t row, size_t column);

typedef enum {
	KERF_ASCENDING,
	KERF_DESCENDING,
} KerfOrder;

/* Sorts by @column, which must exist, with nulls last. Stable: sort by the tie-breaker first. */
void kerf_table_sort(KerfTable *table, const char *column, KerfOrder order);

/* Overrides the schema's hint, for a table whose interest depends on the run. */
void kerf_table_set_on_request(KerfTable *table, bool on_request);
