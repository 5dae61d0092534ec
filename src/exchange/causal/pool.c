#include "exchange/causal/pool.h"

#include "analysis/causal/trials.h"
#include "base/units.h"

#define WRAPPED_ABOVE 1e18

KerfPool *kerf_pool_new(void)
{
	KerfPool *pool = g_new0(KerfPool, 1);

	pool->experiments = kerf_experiments_new();
	pool->profile = kerf_profile_new(KERF_CAUSAL_KIND);
	pool->samples = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	return pool;
}

void kerf_pool_free(KerfPool *pool)
{
	if (!pool)
		return;
	kerf_experiments_free(pool->experiments);
	kerf_profile_free(pool->profile);
	g_hash_table_unref(pool->samples);
	g_free(pool);
}

bool kerf_pool_is_wrapped(KerfValue number)
{
	return kerf_value_to_double(number) < 0 || kerf_value_to_double(number) > WRAPPED_ABOVE;
}

void kerf_pool_add_experiment(KerfPool *pool, const char *target, double speedup_pct,
			      KerfValue duration_ns)
{
	pool->count++;
	pool->is_dropping = kerf_pool_is_wrapped(duration_ns);
	pool->dropped += pool->is_dropping;
	if (!pool->is_dropping)
		pool->current = (KerfTrial){
			.number = pool->count,
			.target = kerf_experiments_intern_target(pool->experiments, target),
			/* 100 * 0.55 must be the 55 of another file. */
			.speedup_pct = fabs(round(speedup_pct * 1e6) / 1e6),
			.duration_ns = duration_ns.uint,
		};
}

void kerf_pool_add_point(KerfPool *pool, const char *name, uint64_t visits, double in_flight)
{
	KerfTrial trial = pool->current;

	if (pool->is_dropping)
		return;
	trial.point = kerf_experiments_intern_point(pool->experiments, name, !isnan(in_flight));
	trial.visits = visits;
	trial.in_flight = in_flight;
	g_array_append_val(pool->experiments->trials, trial);
}

uint64_t kerf_pool_get_samples(const KerfPool *pool, const char *name)
{
	return GPOINTER_TO_SIZE(g_hash_table_lookup(pool->samples, name));
}

void kerf_pool_add_samples(KerfPool *pool, const char *name, uint64_t count)
{
	g_hash_table_insert(pool->samples, g_strdup(name),
			    GSIZE_TO_POINTER(kerf_pool_get_samples(pool, name) + count));
}

uint64_t kerf_pool_count_other_samples(const KerfPool *pool)
{
	uint64_t rest = pool->total_samples;

	for (guint i = 0; i < pool->experiments->targets->len; i++) {
		const char *name = kerf_experiments_get_target(pool->experiments, i)->name;

		rest -= MIN(rest, kerf_pool_get_samples(pool, name));
	}
	return rest;
}

const KerfTrial *kerf_pool_next_experiment(const KerfPool *pool, guint *next, guint *trial_count)
{
	const GArray *all = pool->experiments->trials;
	const KerfTrial *first = *next < all->len ? &g_array_index(all, KerfTrial, *next) : NULL;

	for (*trial_count = 0; *next < all->len && first[*trial_count].number == first->number;
	     ++*next)
		++*trial_count;
	return first;
}

KerfProfile *kerf_pool_finish(KerfPool *pool)
{
	KerfProfile *profile = g_steal_pointer(&pool->profile);
	unsigned baseless = kerf_trials_estimate(pool->experiments);

	for (guint i = 0; i < pool->experiments->targets->len; i++) {
		KerfTarget *target = kerf_experiments_get_target(pool->experiments, i);

		target->samples = kerf_pool_get_samples(pool, target->name);
		target->cpu_pct = 100 * (double)target->samples / (double)pool->total_samples;
	}
	kerf_profile_set_summary(profile, "experiments", kerf_uint(pool->count));
	kerf_profile_set_summary(profile, "dropped_experiments", kerf_uint(pool->dropped));
	if (pool->dropped)
		kerf_profile_add_note(
			profile, "dropped %s of %s experiments for a duration that wrapped below 0",
			kerf_format_count(pool->dropped).text, kerf_format_count(pool->count).text);
	if (baseless)
		kerf_profile_add_note(
			profile,
			"%s %s no curve, for lack of a usable experiment at a speed-up of 0",
			kerf_format_count(baseless).text,
			baseless == 1 ? "target has" : "targets have");
	kerf_experiments_report(pool->experiments, profile);
	kerf_experiments_conclude(profile);
	return profile;
}
