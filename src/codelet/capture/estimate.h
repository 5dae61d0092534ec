/* What a captured call would have taken in the program, had it not been captured. */
#pragma once

#include "codelet/capture/take.h"

/*
 * Sets that in the take's codelet. The arrays, which it sorts, hold the times (double) of the calls
 * just before and after. @replay_ns has a time for each warm-up.
 */
void kerf_estimate_time(const KerfTake *take, GArray *earlier_ns, GArray *later_ns,
			const double *replay_ns);
