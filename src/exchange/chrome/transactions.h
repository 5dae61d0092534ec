/* A recording's transactions as trace events. */
#pragma once

#include "analysis/report.h"
#include "exchange/chrome/pen.h"
#include "recording/recording.h"

/* Perfetto takes either case of the phase, and DevTools only this one. */
#define KERF_CHROME_INSTANT(category) "\"ph\":\"I\",\"s\":\"t\",\"cat\":\"" category "\""

typedef struct {
	uint64_t calls, probes, samples, imported_events;
	uint64_t transactions, incomplete_transactions, flows;
} KerfChromeCounts;

/* With a @min_ns it also writes the probes of the transactions that last so long. */
bool kerf_chrome_write_transactions(KerfPen *pen, const KerfRecording *recording,
				    const KerfReportOptions *options, uint64_t min_ns,
				    KerfChromeCounts *counts, GError **error);
