/* The table counters, whose columns depend on what was counted. */
#pragma once

#include "profile/profile.h"
#include "timeline/txn/points.h"
#include "wire/reading.h"

typedef struct {
	enum {
		KERF_COUNTED_TRANSACTION,
		KERF_COUNTED_FUNCTION,
		KERF_COUNTED_SEGMENT,
	} kind;
	uint32_t txn;      /* a label, or 0 */
	uint32_t from, to; /* a segment's points, or a function's label */

	uint64_t begun; /* transactions, each of which is many stretches */
	uint64_t stretches, counted_stretches;
	uint64_t totals[KERF_MAX_COUNTERS];
} KerfCounterRow;

/* @names are the counters' (char *), and @rows a set of KerfCounterRow. */
void kerf_counter_table_add(const GPtrArray *names, GHashTable *rows, const KerfLabels *labels,
			    KerfProfile *profile);
