/* What a causal run has measured: it goes into the recording, and comes back as standings. */
#pragma once

#include "causal/strategy.h"
#include "record/collector.h"

#define KERF_END_TO_END_POINT "end-to-end"

typedef struct {
	GArray *slices; /* the slicer appends to it */
	uint64_t span_ns;
	KerfStandings standings;

	KerfCollector *collector;
	KerfTrack track;
	guint written;
	bool is_end_to_end;
	GArray *targets, *points; /* as the recording has them */
	GPtrArray *pieces;        /* by id */
	GArray *stretches;        /* likewise */
	KerfSlices *results;
	GArray *cells;
} KerfLedger;

KerfLedger *kerf_ledger_new(KerfCollector *collector, const KerfCausalOptions *options);
void kerf_ledger_free(KerfLedger *ledger);

/* Gives @piece its id, if it has none. */
void kerf_ledger_enter(KerfLedger *ledger, KerfPiece *piece);

/* Writes the new slices to the recording. */
void kerf_ledger_write_slices(KerfLedger *ledger);
/* And the targets' times, where they have grown by much or if @is_last. */
void kerf_ledger_write_shares(KerfLedger *ledger, const KerfCensus *census, bool is_last);

/* Works the standings out afresh. Pieces not seen since @lately_ns count as not running. */
void kerf_ledger_rank(KerfLedger *ledger, const KerfCensus *census, uint64_t lately_ns);
