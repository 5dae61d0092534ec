/* Single values as people read them. Results are sanitized, and the caller owns them. */
#pragma once

#include <glib.h>

#include "profile/schema.h"
#include "profile/value.h"

char *kerf_cell_heading(const KerfColumn *column);
char *kerf_cell_text(const KerfColumn *column, KerfValue value);

/* "file:line", or else the module. An absolute path is relative to @cwd if that is shorter. */
char *kerf_cell_where(KerfValue file, KerfValue line, KerfValue module, const char *cwd);

/* @share is of the longest. */
char *kerf_cell_bar(double share);
