/* The figures that a job reports itself. */
#pragma once

#include "profile/figures.h"

/* From Google Benchmark's JSON, or CSV of name,metric,value. @directions has a KerfBetter by
 * metric. */
KerfFigures *kerf_results_read(const char *path, GHashTable *directions, GError **error);
