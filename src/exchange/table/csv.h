/* CSV with any columns, under a header that names them. */
#pragma once

#include "exchange/table/draft.h"

/* Adds the rows of @text, and notes to @profile. An error names the line, and no file. */
bool kerf_csv_table_read(const char *text, KerfDraft *rows, KerfProfile *profile, GError **error);

/* Adds the table "rows" and a headline. */
void kerf_csv_table_finish(KerfDraft *rows, KerfProfile *profile);
