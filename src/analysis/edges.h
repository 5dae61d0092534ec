/* The tables callers and callees: who calls a function, and what it calls. */
#pragma once

#include "analysis/catalog.h"
#include "binary/site.h"
#include "profile/profile.h"

/*
 * Adds both tables for the functions that @focus names, or else for all. Returns whether there is
 * such a function. @sampled_ns is the CPU time of all samples.
 */
bool kerf_edges_report(const KerfCatalog *catalog, const KerfSite *focus, uint64_t sampled_ns,
		       KerfProfile *profile);
