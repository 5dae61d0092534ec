/* Folded stacks: on each line, frames joined by ";" from the outermost in, and then a count. */
#pragma once

#include "exchange/input.h"

/* Whether a file that starts with @start looks like them. */
bool kerf_folded_recognise(const char *start);

bool kerf_folded_files_are_among(const char *const *paths, const KerfInputOptions *reading);

/* Pools @paths, which end with NULL, into the tables functions and stacks. */
KerfProfile *kerf_folded_files_load(const char *const *paths, const KerfInputOptions *reading,
				    GError **error);
