/* The part of a report that causal recordings give. */
#pragma once

#include "analysis/causal/slices.h"
#include "recording/recording.h"

typedef struct {
	KerfSlices *slices; /* NULL until a causal recording is added */
	uint64_t runs, usable_cpus;
} KerfRecorded;

/* Does nothing for a recording of another kind. */
bool kerf_recorded_add(KerfRecorded *recorded, const KerfRecording *recording, bool salvages,
		       GError **error);

/* Adds the tables, and notes on how far to trust them. */
void kerf_recorded_report(KerfRecorded *recorded, KerfProfile *profile);

/* Replaces the headline, subtitle and next step of a plain recording's report. */
void kerf_recorded_conclude(const KerfRecorded *recorded, const char *command, const char *report,
			    KerfProfile *profile);
