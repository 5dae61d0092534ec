/* The tables and conclusions of an extraction. */
#pragma once

#include "extract/plan.h"

/* With the empty tables of kerf extract. */
KerfProfile *kerf_regions_new_profile(void);

/* Fills those, but for the replays. @cost_ns is what replaying the selected regions took. */
void kerf_regions_report_all(const KerfPlan *plan, double max_error_pct, uint64_t cost_ns,
			     KerfProfile *profile);

/* Adds the table regions, with the selected ones, to a profile of their replays. */
void kerf_regions_report_selected(const KerfPlan *plan, uint64_t cost_ns, KerfProfile *profile);
