/* A subject as an SQLite file, with the tables that a query sees. */
#pragma once

#include "analysis/each/subject.h"
#include "profile/output.h"

/* Fills in the headline, the summary and the notes of @result. The caller commits @output. */
bool kerf_sqlite_write(KerfSubject *subject, KerfOutput *output, KerfProfile *result,
		       GError **error);

/* Whether a file whose ASCII bytes are @start is one that Kerf wrote. */
bool kerf_sqlite_recognise(const char *start);
