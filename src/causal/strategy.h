/* Chooses the next experiments from the results so far, and says when the ranking is clear. */
#pragma once

#include "analysis/causal/slices.h"
#include "causal/census.h"

/* One candidate, as the first point with any results sees it. */
typedef struct {
	KerfPiece *piece;
	double time_share; /* of the wall time: no speed-up can gain more than its part of this */
	bool is_running;   /* lately */
	unsigned stretch;
	const KerfCell *cells[KERF_MAX_SPEEDUPS]; /* NULL where it has none */
	unsigned slices[KERF_MAX_SPEEDUPS]; /* at that stretch, also those that showed nothing */
} KerfCandidate;

typedef struct {
	GArray *candidates; /* by falling time */
	const unsigned *speedups_pct;
	unsigned ranking_speedup; /* the index of the one that ranks them */
	bool is_given;            /* the user chose them, and wants them all measured alike */
	bool is_latency;
} KerfStandings;

typedef struct {
	KerfCandidate *candidate;
	unsigned speedup; /* an index */
} KerfChoice;

/* Appends up to @count different KerfChoice to @choices, in random order. */
void kerf_strategy_choose(const KerfStandings *standings, unsigned count, GArray *choices);

bool kerf_strategy_is_clear(const KerfStandings *standings);

/* The leaders and their gains, for a progress line. */
char *kerf_strategy_describe(const KerfStandings *standings);
