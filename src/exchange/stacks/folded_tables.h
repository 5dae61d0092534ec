/* The profile that folded stacks give, which is shaped like that of a sampled recording. */
#pragma once

#include "profile/profile.h"

typedef struct {
	double weight;
	double first_weight; /* where a line has two counts */
} KerfFoldedCounts;

/* @stacks holds KerfFoldedCounts, by the stack's text. Sets the headline too. */
void kerf_folded_report(GHashTable *stacks, bool has_first_weights, KerfProfile *profile);
