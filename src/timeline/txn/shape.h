/*
 * Most transactions pass exactly the points of some earlier one. A shape remembers where the time
 * between each two of them goes, which saves summing the steps afresh.
 */
#pragma once

#include "timeline/txn/route.h"
#include "timeline/txn/tail.h"

#define KERF_SHAPE_STEPS 64

typedef struct {
	uint32_t name;
	uint32_t step_count; /* 0 if it is empty */
	KerfRoute *route;
	uint32_t segment_count, highest_cause;
	struct {
		KerfPoint point;
		uint16_t segment; /* of the time up to this step */
		uint16_t cause;   /* its place in the tail */
	} steps[KERF_SHAPE_STEPS];
	KerfHistogram *segments[KERF_SHAPE_STEPS];
} KerfShape;

static inline uint32_t kerf_shape_hash(const KerfTransaction *transaction)
{
	uint32_t hash = transaction->name;

	for (uint32_t i = 0; i < MIN(transaction->step_count, KERF_SHAPE_STEPS); i++)
		hash = hash * 33 + transaction->steps[i].point;
	return hash * 0x9e3779b1u;
}

bool kerf_shape_fits(const KerfShape *shape, const KerfTransaction *transaction);

/* Learns from @transaction, which has been added to @route and @tail. Some have no shape. */
void kerf_shape_learn(KerfShape *shape, const KerfTransaction *transaction, KerfRoute *route,
		      KerfTail *tail, KerfFold *scratch);

/* Adds the segments and the causes of one that fits. */
void kerf_shape_add(const KerfShape *shape, const KerfTransaction *transaction, KerfTail *tail);
