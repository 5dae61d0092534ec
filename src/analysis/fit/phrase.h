/* Growth in words. The caller owns the results. */
#pragma once

#include "stats/growth/order.h"

/* "120 + 0.251 x²". */
char *kerf_phrase_formula(const KerfFormula *formula);

/* "quadratic", or for a power "x^1.5". */
char *kerf_phrase_order(const KerfGrowth *growth);

/* "linear or power", for a bit of each model. NULL for none. */
char *kerf_phrase_models(unsigned models);
