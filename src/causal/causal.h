/* Causal profiling: runs a program under experiments, and writes their recording. */
#pragma once

#include "record/record.h"

#define KERF_MAX_SPEEDUPS 20
/* Candidates are screened, and ranked, at this speed-up. */
#define KERF_SCREENING_PCT 50

typedef struct {
	/* The command, the output and the budget. Its sites and transactions are the points, and a
	 * sample_hz of 0 is the usual rate. */
	KerfRecordOptions record;
	bool is_end_to_end; /* each run is one visit */
	bool is_by_line;
	/* Sites. Each list ends with NULL, or is NULL. */
	const char *const *targets, *const *scope, *const *excluded, *const *idle;
	unsigned speedups_pct[KERF_MAX_SPEEDUPS + 1]; /* ends with 0 */
} KerfCausalOptions;

/* As kerf_record(). */
bool kerf_causal(const KerfCausalOptions *options, int *exit_status, GError **error);
