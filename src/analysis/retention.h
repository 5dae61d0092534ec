/* What a report says of the events that a long run did not keep. */
#pragma once

#include "profile/profile.h"
#include "recording/manifest.h"

/* Summed over the recordings of a report. */
typedef struct {
	uint64_t aged_events, aged_until_ns;
	uint64_t left_out_events, slow_transactions;
} KerfRetention;

void kerf_retention_add(KerfRetention *retention, const KerfManifest *manifest);
void kerf_retention_set_summary(const KerfRetention *retention, KerfProfile *profile);
void kerf_retention_add_notes(const KerfManifest *manifest, const char *dir, KerfProfile *profile);
