/* A subject as an SQLite database. */
#pragma once

#include "analysis/each/scan.h"
#include "base/progress.h"
#include "query/layout.h"

typedef struct {
	sqlite3 *db;
	bool is_file;
	KerfSubject *subject;
	GHashTable *names;    /* of its tables */
	KerfProfile *profile; /* NULL until its tables are added */
	KerfProgress *progress;
	uint64_t scanned_rows;
	unsigned select_count; /* in the user's statement */
	GError *scan_error;    /* why a virtual table failed */
} KerfDatabase;

/*
 * With a virtual table for each KerfEach, if @subject has events. @subject must outlive it. It is
 * in memory, or else in the empty @file, and then those tables are in the schema temp.
 */
KerfDatabase *kerf_database_open(KerfSubject *subject, const char *file, GError **error);
void kerf_database_free(KerfDatabase *database);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfDatabase, kerf_database_free)

/* Loads the subject's profile, and copies its tables in. Call it once at most. */
bool kerf_database_add_profile(KerfDatabase *database, GError **error);

/* The first column of @sql, which is Kerf's own and takes @parameter unless that is NULL. */
GStrv kerf_database_list(const KerfDatabase *database, const char *sql, const char *parameter);
GStrv kerf_database_list_tables(const KerfDatabase *database);
GStrv kerf_database_list_columns(const KerfDatabase *database, const char *table);

/* Says why a statement that was running failed. */
bool kerf_database_fail(const KerfDatabase *database, GError **error);
