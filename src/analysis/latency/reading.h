/* One reading of recordings, which builds their transactions and sums the selected ones. */
#pragma once

#include "analysis/latency/counters.h"
#include "analysis/latency/kept.h"
#include "analysis/latency/over_time.h"
#include "analysis/latency/probes.h"
#include "analysis/latency/slowest.h"

typedef struct {
	const KerfReportOptions *options;
	KerfLabels *labels;
	KerfDigest *digest;
	KerfSlowest *slowest; /* these three are NULL in a reading that only finds routes */
	KerfProbeHits *hits;
	KerfProfile *profile;    /* for notes */
	KerfCounted *counted;    /* NULL without counters */
	KerfOverTime *over_time; /* or NULL */
	bool has_category_source;
	KerfTransactionCounts counts;
	/* If set, it gets the selected ones in place of the digest, each with its stays. */
	KerfTransactionVisitor visit;
	void *visit_data;

	/* Of the recording at hand. */
	const KerfSymbols *symbols;
	KerfScale scale;
	KerfBuilder builder;
	KerfKept kept;            /* zeroed if it kept all its events */
	KerfDigest *spare_digest; /* for what the stored one has counted already */
} KerfReading;

/* @recordings holds KerfRecording. */
bool kerf_reading_read(KerfReading *reading, const GPtrArray *recordings, GError **error);
