/* Filling a tree of stacks from CPU samples, traced calls and heap profiles. */
#pragma once

#include "analysis/report.h"
#include "exchange/stacks/tree.h"

/* Both give @result the input's meta, and notes on what the stacks lack. */
bool kerf_tree_add_events(KerfTree *tree, const KerfInput *input, const KerfReportOptions *options,
			  KerfProfile *result, GError **error);
void kerf_tree_add_tables(KerfTree *tree, const KerfProfile *profile, KerfProfile *result);
