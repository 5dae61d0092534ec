/* Read-only SQL over a subject's tables. */
#pragma once

#include "analysis/each/subject.h"

/*
 * Returns a profile whose table "result" streams the rows of @sql, or without any lists the tables.
 * @subject must outlive it. From here on, Ctrl-C makes the table fail instead of ending Kerf.
 */
KerfProfile *kerf_query(KerfSubject *subject, const char *sql, GError **error);
