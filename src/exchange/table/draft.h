/* Makes a table of rows whose columns, and their types, are known only at the end. */
#pragma once

#include "profile/profile.h"

typedef struct KerfDraft KerfDraft;

KerfDraft *kerf_draft_new(void);
void kerf_draft_free(KerfDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfDraft, kerf_draft_free)

/* Lends the column @name, which it adds if it is new, so that hints can be set on it. */
KerfColumn *kerf_draft_get_column(KerfDraft *draft, const char *name);

/* Sets a cell of the row in progress. Strings are copied. */
void kerf_draft_set(KerfDraft *draft, const char *column, KerfValue value);

/* Fails once the table is past its limits. */
bool kerf_draft_end_row(KerfDraft *draft, GError **error);

/* Fails as that would within so many more rows. */
bool kerf_draft_check_room(const KerfDraft *draft, size_t more_rows, GError **error);

/*
 * Adds the table to @profile with the name and hints of @schema. A column of both numbers and text
 * becomes text. There must be a column.
 */
KerfTable *kerf_draft_finish(KerfDraft *draft, KerfSchema schema, KerfProfile *profile);
