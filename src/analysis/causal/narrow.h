/* Narrows a causal profile, fresh or saved, to some of its curves. */
#pragma once

#include "profile/profile.h"

/* Zeroed, it keeps everything. */
typedef struct {
	const char **targets; /* sites, ending with NULL */
	const char *point;
	int64_t min_points; /* speed-ups on a curve, 0 among them */
} KerfNarrowing;

/* Fails unless @profile is causal. @what needs it to be, such as "--expect". */
bool kerf_curves_require(const KerfProfile *profile, const char *what, GError **error);

/* The headline follows. Fails if one of the targets, or the whole, matches no curve. */
bool kerf_curves_narrow(KerfProfile *profile, const KerfNarrowing *narrowing, GError **error);
