/* The tables callers and callees: who calls a function, and what it calls. */
#pragma once

#include "analysis/catalog.h"
#include "profile/profile.h"

/* Adds both for the functions in focus. @sampled_ns is the CPU time of all samples. */
void kerf_edges_report(const KerfCatalog *catalog, uint64_t sampled_ns, KerfProfile *profile);
