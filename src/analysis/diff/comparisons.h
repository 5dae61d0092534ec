/* The table that scripts read: a row for each row, metric and baseline that was compared. */
#pragma once

#include "analysis/diff/join.h"
#include "analysis/fit/orders.h"
#include "profile/verdicts.h"

#define KERF_DIFF_ORDERS "orders"

extern const KerfSchema kerf_comparisons_schema;

void kerf_comparisons_add(KerfTable *comparisons, const KerfJoin *join,
			  const KerfDiffInput *inputs);

/* Adds a row with the metric "order". @new are the new input's. */
void kerf_comparisons_add_order(KerfTable *comparisons, const KerfOrderChange *change,
				const KerfOrders *new, const char *baseline);

void kerf_comparisons_add_verdict(KerfTable *comparisons, const KerfComparison *one,
				  const char *baseline);
