/* What a comparison says besides its tables: the headline, the notes and the next step. */
#pragma once

#include "analysis/diff/join.h"

/* @joins, of KerfJoin, is in the order of the new input's tables. */
void kerf_diff_conclude(KerfProfile *profile, const GPtrArray *joins, const KerfDiffInput *inputs,
			size_t n_baselines);
