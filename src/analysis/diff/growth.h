/* Adds changes in the order of growth to a comparison. */
#pragma once

#include "analysis/diff/diff.h"

typedef struct KerfDiffGrowth KerfDiffGrowth;

/* Fits every input. The last is the new one. */
KerfDiffGrowth *kerf_diff_growth_new(const KerfDiffInput *inputs, size_t n_baselines);
void kerf_diff_growth_free(KerfDiffGrowth *growth);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfDiffGrowth, kerf_diff_growth_free)

/* Whether @baseline and the new input have an order for some name. @growth may be NULL. */
bool kerf_diff_growth_covers(const KerfDiffGrowth *growth, size_t baseline);

/* Adds the table "orders", rows of @comparisons, and the summary's "regressions". */
void kerf_diff_growth_add(const KerfDiffGrowth *growth, KerfProfile *profile,
			  KerfTable *comparisons);

/* A clear change of order takes the headline, as does any result if @is_all there is. */
void kerf_diff_growth_conclude(const KerfDiffGrowth *growth, KerfProfile *profile, bool is_all);
