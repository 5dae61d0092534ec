/*
 * Reading a recording that kept only its slow transactions. Pieces of the others lie among their
 * events and may join up into transactions that never were, so the real ones are marked.
 */
#pragma once

#include "analysis/report.h"
#include "recording/recording.h"
#include "timeline/txn/builder.h"
#include "timeline/txn/digest.h"

#define KERF_RECENT_MARKS 64

typedef struct {
	uint64_t end_ns, duration_ns; /* by the digest's clock */
	uint64_t time;
} KerfSlowMark;

typedef struct {
	const KerfManifest *manifest;
	bool has_digest; /* so the statistics do not come from the events */
	uint64_t until;  /* the time up to which that goes */
	KerfSlowMark marks[KERF_RECENT_MARKS];
	unsigned next_mark;
} KerfKept;

typedef struct {
	uint64_t intact, incomplete, events, unknown_events;
	KerfEventFates fates;
} KerfTransactionCounts;

static inline void kerf_counts_add_events(KerfTransactionCounts *counts, uint64_t events,
					  KerfEventFates fates, uint64_t unknown_events)
{
	counts->events += events;
	counts->fates.intact += fates.intact;
	counts->fates.incomplete += fates.incomplete;
	counts->fates.stray += fates.stray;
	counts->unknown_events += unknown_events;
}

/*
 * Starts on @recording. Unless @options need events, adds its digest to @digest, @cast and @counts.
 * @profile, which may be NULL, gets the notes.
 */
bool kerf_kept_open(KerfKept *kept, const KerfRecording *recording,
		    const KerfReportOptions *options, KerfDigest *digest, KerfCast *cast,
		    KerfTransactionCounts *counts, KerfProfile *profile, GError **error);

void kerf_kept_add_mark(KerfKept *kept, const KerfEvent *event);

/*
 * Whether @transaction, built with kerf_digest_scale(), is a real one. If so, moves it to where the
 * recording's own clock has it.
 */
bool kerf_kept_confirm(const KerfKept *kept, KerfTransaction *transaction);
