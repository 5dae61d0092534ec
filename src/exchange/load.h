/* The one loader for whatever a command may be given in place of a profile. */
#pragma once

#include "exchange/input.h"

/*
 * @paths, which ends with NULL, are recordings, traces and logs to pool, files of causal
 * experiments to pool, files of tables or of folded stacks to pool, or one saved profile.
 */
KerfProfile *kerf_load(const char *const *paths, const KerfInputOptions *reading,
		       const KerfReportOptions *options, GError **error);
