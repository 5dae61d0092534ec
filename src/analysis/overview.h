/* What a report says besides its tables: the headline, the summary, the notes and the next step. */
#pragma once

#include "analysis/report.h"
#include "analysis/retention.h"

/* Summed over the recordings of a report. */
typedef struct {
	unsigned recordings;
	unsigned ranks; /* how many of them ran side by side, in one job */
	char *command;  /* the first one's, quoted for a shell */
	uint64_t attached_pid;
	int exit_status; /* the first that is not 0; negative if unknown */
	bool is_sampled, is_traced;
	bool has_imports, has_program; /* without a program, @command lists the inputs */
	bool is_partial;               /* an unknown number of events is missing */
	uint64_t wall_ns, cpu_ns, sample_period_ns;
	uint64_t events, calls, samples, sampled_ns;
	uint64_t lost_events, lost_samples, skipped_samples;
	KerfRetention retention;
} KerfOverview;

/* Adds what @manifest says to @overview, and its notes to @profile. */
void kerf_overview_add(KerfOverview *overview, const KerfManifest *manifest, const char *dir,
		       KerfProfile *profile);

/* The first recording's command, short enough for a subtitle. */
char *kerf_overview_format_command(const KerfOverview *overview);

/* Call it once @profile has its tables. */
void kerf_overview_report(const KerfOverview *overview, const char *const *dirs,
			  const KerfReportOptions *options, KerfProfile *profile);
