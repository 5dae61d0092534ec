/* A statement's rows as the streamed table "result". */
#pragma once

#include "query/database.h"

/* Adds the table to @profile, which takes over @database and @statement even if this fails. */
bool kerf_query_result_stream(KerfProfile *profile, KerfDatabase *database, sqlite3_stmt *statement,
			      GError **error);
