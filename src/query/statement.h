/* Compiling the user's SQL, which may only read. */
#pragma once

#include "query/database.h"

/* Adds the profile to @database if @sql needs it, and then closes it to all changes. */
sqlite3_stmt *kerf_statement_prepare(KerfDatabase *database, const char *sql, GError **error);
