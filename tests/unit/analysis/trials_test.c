#include "analysis/causal/trials.h"

#include "unit.h"

#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 0.001)

/* The point is a latency point unless @in_flight is 0. */
static void add(KerfExperiments *experiments, const char *target, double speedup_pct,
		uint64_t duration_ns, uint64_t visits, double in_flight)
{
	KerfTrial trial = {
		.target = kerf_experiments_intern_target(experiments, target),
		.point = kerf_experiments_intern_point(experiments, "done", in_flight != 0),
		.speedup_pct = speedup_pct,
		.duration_ns = duration_ns,
		.visits = visits,
		.in_flight = in_flight,
	};

	g_array_append_val(experiments->trials, trial);
}

static const KerfEstimate *estimate(KerfExperiments *experiments, unsigned count, unsigned baseless)
{
	assert_int_equal(kerf_trials_estimate(experiments), baseless);
	assert_int_equal(experiments->estimates->len, count);
	return (const KerfEstimate *)experiments->estimates->data;
}

static void divides_totals_against_the_targets_own_baseline(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfExperiments) experiments = kerf_experiments_new();
	const KerfEstimate *found;

	add(experiments, "a", 50, 500, 10, 0);
	add(experiments, "b", 0, 500, 10, 0);
	add(experiments, "a", 0, 1000, 10, 0);
	add(experiments, "b", 50, 600, 10, 0);
	add(experiments, "a", 50, 100, 0, 0);
	found = estimate(experiments, 4, 0);
	assert_true(found[0].speedup_pct == 0 && found[0].gain_pct == 0 && found[0].high_pct == 0);
	assert_near(found[1].gain_pct, 40);
	assert_int_equal(found[1].experiments, 2);
	assert_true(isnan(found[1].low_pct) && isnan(found[1].high_pct));
	assert_near(found[3].gain_pct, -20);
}

static void shorter_latency_is_a_gain(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfExperiments) experiments = kerf_experiments_new();

	add(experiments, "a", 0, 1000, 10, 4);
	add(experiments, "a", 50, 1000, 10, 1.5);
	add(experiments, "a", 50, 3000, 30, 3.5);
	assert_near(estimate(experiments, 2, 0)[1].gain_pct, 25);
}

static void counts_targets_without_a_baseline(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfExperiments) experiments = kerf_experiments_new();

	estimate(experiments, 0, 0);
	add(experiments, "none", 50, 100, 1, 0);
	add(experiments, "none", 50, 100, 1, 1);
	add(experiments, "unvisited", 0, 100, 0, 0);
	add(experiments, "unvisited", 50, 100, 1, 0);
	add(experiments, "instant", 0, 0, 1, 0);
	add(experiments, "stalled", 0, 100, 1, 0);
	add(experiments, "stalled", 50, 100, 0, 0);
	estimate(experiments, 1, 3);
}

static void gives_welchs_interval(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfExperiments) experiments = kerf_experiments_new();
	const KerfEstimate *found;

	/* Each side adds an error of 5 points, and there are 2 degrees: 4.30265 * sqrt(50). */
	add(experiments, "a", 0, 90, 1, 0);
	add(experiments, "a", 0, 110, 1, 0);
	add(experiments, "a", 50, 45, 1, 0);
	add(experiments, "a", 50, 55, 1, 0);
	for (int i = 0; i < 4; i++)
		add(experiments, "steady", i % 2 * 50, i % 2 ? 75 : 100, 1, 0);
	found = estimate(experiments, 4, 0);
	assert_near(found[1].low_pct, 50 - 30.4243);
	assert_near(found[1].high_pct, 50 + 30.4243);
	assert_true(found[3].low_pct == 25 && found[3].high_pct == 25);
}

static void intervals_hold_the_truth(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	int held = 0;

	for (int round = 0; round < 1000; round++) {
		g_autoptr(KerfExperiments) experiments = kerf_experiments_new();
		const KerfEstimate *found;

		for (int i = 0; i < 24; i++) {
			double period = (i % 3 ? 1000 : 700) * g_rand_double_range(rand, 0.8, 1.2);
			int visits = g_rand_int_range(rand, 80, 120);

			add(experiments, "a", i % 3 ? 0 : 50, period * visits, visits, 0);
		}
		found = &estimate(experiments, 2, 0)[1];
		held += found->low_pct <= 30 && 30 <= found->high_pct;
	}
	assert_in_range(held, 925, 975);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(divides_totals_against_the_targets_own_baseline),
		cmocka_unit_test(shorter_latency_is_a_gain),
		cmocka_unit_test(counts_targets_without_a_baseline),
		cmocka_unit_test(gives_welchs_interval),
		cmocka_unit_test(intervals_hold_the_truth),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
