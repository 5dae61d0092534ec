/* The table that people read: old, new and change side by side. */
#pragma once

#include "analysis/diff/join.h"

/* Lends a new table of @profile, which has the name of the one in @join. */
KerfTable *kerf_diff_add_view(KerfProfile *profile, const KerfJoin *join);
