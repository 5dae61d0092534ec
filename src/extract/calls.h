/* What a trace of the candidates says: their calls, in clusters, and which are no good as regions.
 */
#pragma once

#include "extract/plan.h"
#include "recording/recording.h"

/*
 * Sets @is_sound to false if the trace was too disturbed by regions that are now passed over, so
 * that it has to be taken again. @keeps_short ones if the user has asked for them.
 */
bool kerf_calls_read(const KerfRecording *trace, bool keeps_short, KerfPlan *plan, bool *is_sound,
		     GError **error);

/* Sets aside regions with long calls, if those inside them will do. @sightings are KerfSighting. */
void kerf_calls_set_containers_aside(KerfPlan *plan, const GArray *sightings);

/* Takes one back that the selected regions do not cover after all. Returns whether there was one.
 */
bool kerf_calls_call_up_reserve(KerfPlan *plan);
