/* Parameters, and every combination of their values. */
#pragma once

#include "profile/runs.h"

#define KERF_SWEEP_MAX_POINTS 1000

/* Holds a GStrv for each point, as KerfParameters. It starts with one that has none. */
typedef GPtrArray KerfSweep;

KerfSweep *kerf_sweep_new(void);

/* @values is a list (1,2,4) or a range (1..9, 0..500+100, 1000..64000*2). */
bool kerf_sweep_add(KerfSweep *sweep, const char *name, const char *values, GError **error);

/* Whether @text, which may be NULL, has the placeholder for @name. */
bool kerf_sweep_is_used_in(const char *name, const char *text);
