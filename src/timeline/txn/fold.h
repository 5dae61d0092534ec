/*
 * Sums a transaction's steps, in memory that does not grow with their number.
 *
 * Every nanosecond goes to one segment, and to one cause. The cause is a stall, or else the
 * innermost traced call: by its name, or as FROM..TO where probes divide it.
 */
#pragma once

#include <stdbool.h>

#include "timeline/txn/points.h"
#include "timeline/txn/sums.h"

typedef struct {
	KerfPoint point;
	uint32_t tid;
	uint64_t ns; /* from the recording's start; for a stall, its length */
} KerfStep;

typedef struct {
	uint32_t label, from;
	bool is_divided;
	uint64_t ns; /* its own, since @from */
} KerfFoldFrame;

/* Zeroed, it is ready for a first step. */
typedef struct {
	KerfSums visits;   /* by point, less returns: the route */
	KerfSums segments; /* by edge */
	KerfSums causes;
	uint64_t other_ns; /* of causes that found no room */
	bool is_overgrown; /* a point or an edge found none */

	KerfStep last;
	uint64_t stalled_ns[KERF_LABEL_FAULT + 1]; /* since then, by label */
	bool has_stalled;
	KerfFoldFrame *frames;
	uint32_t depth, capacity;
} KerfFold;

void kerf_fold_clear(KerfFold *fold);
/* Readies it for another transaction, and keeps its memory. */
void kerf_fold_reset(KerfFold *fold);

void kerf_fold_add(KerfFold *fold, const KerfStep *steps, size_t count);
/* Call it after the last step. */
void kerf_fold_finish(KerfFold *fold);
