/* A digest as the tables transactions, latency, percentiles, tail, routes and segments. */
#pragma once

#include "analysis/latency/columns.h"

void kerf_latency_add_tables(const KerfDigest *digest, double tail_pct, KerfProfile *profile);
