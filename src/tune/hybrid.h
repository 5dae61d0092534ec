/* Measures what tuned variants gain in the real program. docs/tune.md describes it. */
#pragma once

#include "profile/profile.h"

/* It runs so many, whatever the budget. */
#define KERF_LEAST_PAIRS 3

typedef struct {
	const char *tuned; /* the path of kerf tune's result */
	char *const *command;
	unsigned most_pairs;
	uint64_t budget_ns;
	bool shows_output;
} KerfHybridOptions;

/* With its empty tables. */
KerfProfile *kerf_hybrid_new_profile(void);

/* Sets summary.has_failed if the program fails only with the variants. */
bool kerf_hybrid(const KerfHybridOptions *options, KerfProfile *profile, GError **error);
