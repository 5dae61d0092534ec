/* Sums calls into the tables calls and sizes. */
#pragma once

#include "analysis/catalog.h"
#include "profile/profile.h"
#include "timeline/calls.h"

typedef struct KerfTraced KerfTraced;

KerfTraced *kerf_traced_new(KerfCatalog *catalog);
void kerf_traced_free(KerfTraced *traced);

/*
 * Makes room for a recording's traced functions, and returns the number of each by hook id.
 * @numbers is from kerf_catalog_add().
 */
uint32_t *kerf_traced_prepare(KerfTraced *traced, const KerfSymbols *symbols,
			      const uint32_t *numbers);
/* Makes room for one function, by its number in the catalog. */
void kerf_traced_prepare_function(KerfTraced *traced, uint32_t number);

/* A KerfTimelineOptions visitor, whose data is the KerfTraced. */
void kerf_traced_add(const KerfCall *calls, size_t count, void *data);

typedef struct {
	uint64_t total_ns, self_ns;
} KerfTracedTimes;

/* So far. Both are 0 for a function that is not traced. */
KerfTracedTimes kerf_traced_get_times(const KerfTraced *traced, uint32_t number);

/* Adds the tables, and returns the number of calls. */
uint64_t kerf_traced_report(const KerfTraced *traced, KerfProfile *profile);
