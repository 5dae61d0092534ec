/* Says where SQL that does not compile is wrong, and what may have been meant. */
#pragma once

#include "query/database.h"

/* How SQLite's messages start. A name follows. */
#define KERF_NO_TABLE "no such table: "
#define KERF_NO_COLUMN "no such column: "
#define KERF_NO_FUNCTION "no such function: "

/* Call it right after @sql failed to compile. It sets @error. */
void kerf_mistake_explain(const KerfDatabase *database, const char *sql, GError **error);
