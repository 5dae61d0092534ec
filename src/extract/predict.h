/* Replays a region's representatives to predict its time. */
#pragma once

#include "codelet/replay/replay.h"
#include "extract/plan.h"

/*
 * Does so for each region with a bit in @chosen, and adds the replays to @profile. A region that
 * does not verify gets a reason and no prediction.
 */
bool kerf_predict_regions(KerfPlan *plan, uint64_t chosen, const KerfReplayOptions *options,
			  const char *const *counters, KerfProfile *profile, GError **error);

/* The same for each selected region, at the least cost unless @options ask for more. */
bool kerf_predict_selected(KerfPlan *plan, const KerfReplayOptions *options,
			   const char *const *counters, KerfProfile *profile, GError **error);
