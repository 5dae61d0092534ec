/* Causal experiments on their way from files to a profile, or from a profile to a file. */
#pragma once

#include "analysis/causal/experiments.h"

typedef struct {
	KerfExperiments *experiments; /* the trials of one experiment are neighbours */
	KerfProfile *profile;         /* takes the readers' notes */
	uint64_t count, dropped;      /* of experiments; the first includes the second */
	GHashTable *samples;          /* counts, by the name of a line or a function */
	uint64_t total_samples;
	KerfTrial current; /* the experiment to which points are added */
	bool is_dropping;
} KerfPool;

KerfPool *kerf_pool_new(void);
void kerf_pool_free(KerfPool *pool);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfPool, kerf_pool_free)

/* Whether @number is a negative one, or the unsigned result of a subtraction that gave one. */
bool kerf_pool_is_wrapped(KerfValue number);

/* @duration_ns is an integer. If it is wrapped, the experiment and its points are only counted. */
void kerf_pool_add_experiment(KerfPool *pool, const char *target, double speedup_pct,
			      KerfValue duration_ns);

/* Adds to the last experiment. @in_flight is NaN unless this is a latency point. */
void kerf_pool_add_point(KerfPool *pool, const char *name, uint64_t visits, double in_flight);

/* Leaves the total alone, since a sample may count for both a line and its function. */
void kerf_pool_add_samples(KerfPool *pool, const char *name, uint64_t count);
uint64_t kerf_pool_get_samples(const KerfPool *pool, const char *name);
/* Those of the total that belong to no target. */
uint64_t kerf_pool_count_other_samples(const KerfPool *pool);

/* The experiment that starts at trial *@next, which moves past it; or NULL at the end. */
const KerfTrial *kerf_pool_next_experiment(const KerfPool *pool, guint *next, guint *trial_count);

/* Estimates the gains, and hands over the profile. */
KerfProfile *kerf_pool_finish(KerfPool *pool);
