#include "stats/share.h"

#include <math.h>

/* The normal distribution's 97.5th percentile. */
#define Z 1.959964

double kerf_share_margin_pct(uint64_t hits, uint64_t samples)
{
	if (!samples)
		return NAN;

	double n = (double)samples;
	double share = (double)hits / n;

	return 100 * Z * sqrt(n * share * (1 - share) + Z * Z / 4) / (n + Z * Z);
}
