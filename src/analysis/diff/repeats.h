/* Adds verdicts on repeated runs to a comparison. The runs of two profiles are never paired. */
#pragma once

#include "analysis/diff/diff.h"

#define KERF_DIFF_VERDICTS "verdicts"

typedef struct KerfDiffRepeats KerfDiffRepeats;

/* The last input is the new one. */
KerfDiffRepeats *kerf_diff_repeats_new(const KerfDiffInput *inputs, size_t n_baselines,
				       double threshold_pct);
void kerf_diff_repeats_free(KerfDiffRepeats *repeats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfDiffRepeats, kerf_diff_repeats_free)

/* Whether @baseline and the new input have a figure in common. @repeats may be NULL. */
bool kerf_diff_repeats_cover(const KerfDiffRepeats *repeats, size_t baseline);

/* Adds the table "verdicts", and rows of @comparisons. */
void kerf_diff_repeats_add(const KerfDiffRepeats *repeats, KerfProfile *profile,
			   KerfTable *comparisons);

/* Takes the headline, unless a change of order has it. */
void kerf_diff_repeats_conclude(const KerfDiffRepeats *repeats, KerfProfile *profile);
