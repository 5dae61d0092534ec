/* Sets profiles side by side. It knows schemas, and no feature. */
#pragma once

#include "profile/profile.h"

/* Each takes two more columns for a metric, and a saved table has a limit on those. */
#define KERF_DIFF_MAX_BASELINES 50

/* In the summary, where orders of growth or repeated runs were compared: how many are clearly
 * worse. */
#define KERF_DIFF_REGRESSIONS "regressions"

typedef struct {
	const char *path; /* names it in the result */
	const KerfProfile *profile;
	const char *report; /* the command that shows it */
	bool has_focus;     /* that command takes --function */
} KerfDiffInput;

/*
 * Compares the last of @count inputs with each of the others. The result has the table
 * "comparisons", and then one for people under the name of each table that was compared.
 * If the inputs have sizes, "orders" comes between those.
 * If they have repeated runs, so does "verdicts", which goes by @threshold_pct.
 * @tables ends with NULL, or is NULL; if it names any but "comparisons", only those are compared.
 */
KerfProfile *kerf_diff_make(const KerfDiffInput *inputs, size_t count, const char *const *tables,
			    double threshold_pct, GError **error);

/* Adds to that result the views of the inputs' stacks, which are drawn and decide nothing. */
void kerf_diff_add_flames(KerfProfile *profile, const KerfDiffInput *inputs, size_t count);
