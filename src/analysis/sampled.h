/* Sums samples into the tables functions, lines and stacks. */
#pragma once

#include "analysis/catalog.h"
#include "profile/profile.h"

typedef struct {
	uint64_t samples; /* the sum of their weights */
	uint64_t ns;      /* the CPU time that they stand for */
} KerfWeight;

typedef struct {
	KerfWeight all, cut;
	double squared_weights; /* heavy samples say less than their weight suggests */

	KerfCatalog *catalog;
	GArray *functions;
	GHashTable *lines, *stacks; /* @stacks is NULL if it is not wanted */
	uint64_t stack_count;
} KerfSampled;

KerfSampled *kerf_sampled_new(KerfCatalog *catalog, bool wants_stacks);
void kerf_sampled_free(KerfSampled *sampled);

/* Adds a recording: @weights by stack id, and @numbers from kerf_catalog_add(). */
void kerf_sampled_add(KerfSampled *sampled, const KerfSymbols *symbols, const uint32_t *numbers,
		      const uint64_t *weights, uint64_t period_ns);

/* Adds the tables, and notes on what could not be named. */
void kerf_sampled_report(const KerfSampled *sampled, KerfProfile *profile);
