/* The tables of a profile as SQL has them: their names, their types and their cells. */
#pragma once

#include <sqlite3.h>

#include "profile/profile.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close_v2)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Names that are taken. As in SQL, the case of ASCII letters does not tell two apart. */
GHashTable *kerf_sql_names_new(void);

/* Takes @name in valid UTF-8, or else the first free one of NAME_2, NAME_3... The caller owns it.
 */
char *kerf_sql_names_take(GHashTable *names, const char *name);

/* CREATE TABLE, for a table called @name with the columns of @schema. The caller owns it. */
char *kerf_sql_declare(const char *name, const KerfSchema *schema);

/* The type that was @declared so. It may be NULL. */
KerfType kerf_sql_read_type(const char *declared);

typedef struct {
	char *name;
	const KerfTable *table;
} KerfSqlTable;

/*
 * Returns a KerfSqlTable for each table of @profile, to which it first adds its summary as one.
 * @names are those of the other tables. @notes hears of each name that had to change.
 */
GArray *kerf_sql_list_tables(KerfProfile *profile, GHashTable *names, KerfProfile *notes);
