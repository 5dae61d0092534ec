/* Sums the readings of --counters by function, segment and transaction: the table counters. */
#pragma once

#include "profile/profile.h"
#include "timeline/txn/builder.h"

typedef struct KerfCounted KerfCounted;

/* @names, of char *, and @labels must outlive it. */
KerfCounted *kerf_counted_new(const GPtrArray *names, const KerfLabels *labels);
void kerf_counted_free(KerfCounted *counted);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfCounted, kerf_counted_free)

/* Call it before each recording. Without transactions, every segment counts. */
void kerf_counted_restart(KerfCounted *counted, bool has_transactions);

/* Takes @event, and feeds it to @builder. A NULL event is a gap. */
void kerf_counted_feed(KerfCounted *counted, KerfBuilder *builder, const KerfPacket *packet,
		       const KerfEvent *event);

void kerf_counted_report(const KerfCounted *counted, KerfProfile *profile);
