/*
 * Turns events, in time order, into transactions. Each event of a probe or a call has one fate: it
 * is in an intact transaction, in an incomplete one, or stray.
 */
#pragma once

#include "recording/events.h"
#include "timeline/scale.h"
#include "timeline/txn/cast.h"
#include "timeline/txn/flight.h"

typedef struct {
	KerfCast *cast;      /* it counts hits there */
	uint64_t hit_weight; /* 1, or 0 to leave the next events out of that count */
	KerfScale scale;
	uint64_t fault_overhead_ns, fault_cost_ns;
	uint64_t events, unknown_events; /* the second are among the stray */

	KerfFlight flight;
	bool is_placed; /* the event at hand has its fate */
	KerfStrand *recent[16];
} KerfBuilder;

/* @visit gets each transaction as it ends, intact or broken. @cast must outlive the builder. */
void kerf_builder_init(KerfBuilder *builder, KerfCast *cast, const KerfManifest *manifest,
		       KerfTransactionVisitor visit, void *data);

/* For a stored recording: allows for events that it lacks at either end, and takes its clock. */
void kerf_builder_fit_recording(KerfBuilder *builder, const KerfManifest *manifest);

/* A KerfEventsVisitor, whose data is the builder. */
void kerf_builder_feed(const KerfPacket *packet, const KerfEvent *events, size_t count, void *data);

/* Visits the transactions that are still open, and frees its memory. */
KerfEventFates kerf_builder_finish(KerfBuilder *builder);
