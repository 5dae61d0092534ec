/* Files of causal experiments: Coz's, Omnitrace's, and causal profiles that Kerf saved. */
#pragma once

#include "exchange/input.h"

/* Whether one of @paths, which end with NULL, is such a file. It does not drain a pipe. */
bool kerf_causal_files_are_among(const char *const *paths, const KerfInputOptions *reading);

/* Pools @paths, and fails unless all are such files. A lone saved profile stays as it is. */
KerfProfile *kerf_causal_files_load(const char *const *paths, GError **error);
