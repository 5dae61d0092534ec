/* Sums the events of other tracers: by name into the table events, by thread, and into calls. */
#pragma once

#include "analysis/report.h"
#include "analysis/traced.h"

typedef struct KerfTally KerfTally;

/* The arguments must outlive the tally. */
KerfTally *kerf_tally_new(const KerfReportOptions *options, KerfCatalog *catalog,
			  KerfTraced *traced);
void kerf_tally_free(KerfTally *tally);

/*
 * Reads @source, and adds its counts and notes to @manifest. If it is what was imported into a
 * recording, @symbols and @manifest are that one's; else they are NULL and a new one.
 */
bool kerf_tally_add_source(KerfTally *tally, KerfSource *source, const KerfSymbols *symbols,
			   KerfManifest *manifest, GError **error);

/* Counts Kerf's own events in a recording that an import made. False if they make no sense. */
bool kerf_tally_add_packet(KerfTally *tally, const KerfPacket *packet,
			   const KerfRecording *recording, bool is_selected);

bool kerf_tally_has_calls(const KerfTally *tally);
bool kerf_tally_has_threads(const KerfTally *tally);

/* Adds the table events. */
void kerf_tally_report(const KerfTally *tally, KerfProfile *profile);
/* Adds rows to the table threads, and the first and last times to the summary. */
void kerf_tally_report_rest(const KerfTally *tally, KerfTable *threads, KerfProfile *profile);
