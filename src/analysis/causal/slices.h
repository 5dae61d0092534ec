/* Turns the slices of Kerf's own causal runs into estimates. docs/causal.md has the method. */
#pragma once

#include "analysis/causal/experiments.h"
#include "recording/slice.h"
#include "recording/symbols.h"
#include "stats/ratio.h"

/* A slice with a speed-up, beside the baselines around it. */
typedef struct {
	KerfSlice slice;    /* its target and point are the experiments' indices */
	guint baselines[2]; /* the same twice if there is only one */
	double period_ns, latency_ns, work_ns; /* for a visit, in those */
	double stands_for_ns;                  /* of the unchanged program's time */
	double noise;                          /* of one slice's period, as a share of it */
} KerfComparison;

typedef struct {
	KerfExperiments *experiments;
	GArray *comparisons;
	GArray *baselines; /* of KerfSlice */
	uint64_t slices, cpu_ns;
	GArray *target_cpu_ns; /* of uint64_t */
	double worst_noise;
	KerfRatio runnable;        /* threads, for each baseline */
	const char *leaking_point; /* one whose requests begin more often than they end, or NULL */
} KerfSlices;

KerfSlices *kerf_slices_new(void);
void kerf_slices_free(KerfSlices *slices);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfSlices, kerf_slices_free)

/*
 * Adds one recording's @all, of KerfSlice and in order. Their ids index @targets and @points, as
 * KerfSymbols has those. Returns false if one makes no sense.
 */
bool kerf_slices_add(KerfSlices *slices, const GArray *all, const GArray *targets,
		     const GArray *points);

typedef struct {
	KerfEstimate estimate;
	double noise_pct;  /* the half-width of the interval, without the allowance for bias */
	unsigned stretch;  /* of the slices that count */
	bool is_unsettled; /* in those, a queue was still filling or emptying */
} KerfCell;

/* Fills the experiments' estimates and trials. Returns a KerfCell for each speed-up above 0. */
GArray *kerf_slices_estimate(KerfSlices *slices);
