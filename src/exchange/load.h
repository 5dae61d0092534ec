/* The one loader for whatever a command may be given in place of a profile. */
#pragma once

#include "analysis/report.h"

/* @paths, which ends with NULL, are recordings to pool, or one saved profile. */
KerfProfile *kerf_load(const char *const *paths, const KerfReportOptions *options, GError **error);
