/* How far to trust a share that was estimated by sampling. */
#pragma once

#include <stdint.h>

/*
 * Half the width of the 95% Wilson interval around @hits out of @samples, in percentage points.
 * Unlike the normal approximation it is not zero at 0% and 100%. NaN without samples.
 */
double kerf_share_margin_pct(uint64_t hits, uint64_t samples);
