/* What a causal run has measured: it goes into the recording, and comes back as standings. */
#pragma once

#include "causal/strategy.h"
#include "record/collector.h"

typedef struct {
	GArray *slices; /* the slicer appends to it */
	uint64_t span_ns;
	KerfStandings standings;

	KerfCollector *collector;
	KerfTrack track;
	guint written;
	uint64_t written_share_slices;
	bool is_end_to_end;
	GArray *points;           /* as the recording has them */
	KerfStoredTarget settled; /* of the whole program */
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
/* Takes the pieces' times so far as those that the recording is to have. */
void kerf_ledger_settle(KerfLedger *ledger, const KerfCensus *census);
/* Writes those, if they have grown by much or if @is_last. */
void kerf_ledger_write_shares(KerfLedger *ledger, bool is_last);

/* Works the standings out afresh. Pieces not seen since @lately_ns count as not running. */
void kerf_ledger_rank(KerfLedger *ledger, const KerfCensus *census, uint64_t lately_ns);
