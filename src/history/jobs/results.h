/* The figures that a job reports itself. */
#pragma once

#include "profile/figures.h"

/* From Google Benchmark's JSON, or CSV of name,metric,value. @directions has a KerfBetter by
 * metric. */
KerfFigures *kerf_results_read(const char *path, GHashTable *directions, GError **error);

bool kerf_results_parse_direction(const char *text, KerfBetter *better, GError **error);

/* Fails if @earlier has @figure in another unit. */
bool kerf_results_check_unit(const KerfFigures *earlier, const KerfFigure *figure, GError **error);
