/* The table that scripts read: a row for each row, metric and baseline that was compared. */
#pragma once

#include "analysis/diff/join.h"

extern const KerfSchema kerf_comparisons_schema;

void kerf_comparisons_add(KerfTable *comparisons, const KerfJoin *join,
			  const KerfDiffInput *inputs);
