/* Files that hold measurements and no events: Perun's profiles, benchmarks' JSON, and plain CSV. */
#pragma once

#include "exchange/input.h"

/* Whether one of @paths, which end with NULL, is such a file. It does not drain a pipe. */
bool kerf_table_files_are_among(const char *const *paths, const KerfInputOptions *reading);

/* Pools @paths, and fails unless all are of one kind. A pipe may also hold a saved profile. */
KerfProfile *kerf_table_files_load(const char *const *paths, GError **error);
