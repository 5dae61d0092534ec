/*
 * Causal experiments, from Kerf's slices or from another tool's file, and the gains that they show.
 * Targets and points are the same if their names are, and are known by their index.
 */
#pragma once

#include "profile/profile.h"

#define KERF_CAUSAL_KIND "causal"
#define KERF_END_TO_END_POINT "end-to-end"
/* In the tables, this follows the name of a latency point that a throughput point has too. */
#define KERF_LATENCY_MARK " (latency)"

typedef struct {
	char *name;
	double cpu_pct; /* NaN if it is not known */
	uint64_t samples;
} KerfTarget;

typedef struct {
	char *name;
	bool is_latency;
} KerfPoint;

/* What one experiment saw at one point. */
typedef struct {
	uint64_t number; /* of the experiment */
	uint32_t target, point;
	double speedup_pct;
	uint64_t duration_ns; /* less the pauses */
	uint64_t visits;      /* at a latency point, arrivals */
	double in_flight;     /* there, their mean number */
} KerfTrial;

typedef struct {
	uint32_t target, point;
	double speedup_pct;
	double gain_pct, low_pct, high_pct; /* the bounds are NaN if they are not known */
	unsigned experiments;
} KerfEstimate;

typedef struct {
	GArray *targets, *points, *trials;
	GArray *estimates; /* each curve has one at a speed-up of 0 */
	GHashTable *target_numbers, *point_numbers[2];
} KerfExperiments;

KerfExperiments *kerf_experiments_new(void);
void kerf_experiments_free(KerfExperiments *experiments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfExperiments, kerf_experiments_free)

uint32_t kerf_experiments_intern_target(KerfExperiments *experiments, const char *name);
uint32_t kerf_experiments_intern_point(KerfExperiments *experiments, const char *name,
				       bool is_latency);

static inline KerfTarget *kerf_experiments_get_target(const KerfExperiments *experiments,
						      uint32_t index)
{
	return &g_array_index(experiments->targets, KerfTarget, index);
}

static inline KerfPoint *kerf_experiments_get_point(const KerfExperiments *experiments,
						    uint32_t index)
{
	return &g_array_index(experiments->points, KerfPoint, index);
}

/* Adds the tables targets, curves, points and experiments. Sorts the estimates. */
void kerf_experiments_report(KerfExperiments *experiments, KerfProfile *profile);

/* Sets the headline from those tables as they now are, and notes contention. */
void kerf_experiments_conclude(KerfProfile *profile);
