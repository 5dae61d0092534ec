#include "stats/steps.h"

#include <glib.h>
#include <gsl/gsl_randist.h>
#include <math.h>

#include "unit.h"

#define TRIALS 1500
#define MOST_VALUES 160

static void draw_flat(gsl_rng *random, double noise, double spikes, double *values)
{
	for (unsigned i = 0; i < MOST_VALUES; i++)
		values[i] =
			gsl_ran_gaussian(random, noise) +
			(gsl_rng_uniform(random) < spikes ? gsl_ran_exponential(random, 0.5) : 0);
}

static void flat_series_have_no_step_or_drift(void **state G_GNUC_UNUSED)
{
	gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
	unsigned stepped = 0, drifted = 0;

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		double values[MOST_VALUES];
		KerfSteps steps;

		draw_flat(random, 0.002 * (1 << trial % 7), trial % 2 ? 0.03 : 0, values);
		steps = kerf_steps_find(values, trial % MOST_VALUES);
		stepped += steps.count != 0;
		drifted += steps.drift != 0;
		kerf_steps_clear(&steps);
	}
	assert_in_range(stepped, 0, TRIALS / 100);
	assert_in_range(drifted, 0, TRIALS / 100);
	gsl_rng_free(random);
}

static void a_step_is_placed_and_sized(void **state G_GNUC_UNUSED)
{
	gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
	unsigned found = 0;

	for (unsigned trial = 0; trial < TRIALS / 5; trial++) {
		size_t start = 3 + trial % 25;
		double values[MOST_VALUES];
		KerfSteps steps;

		draw_flat(random, 0.01, 0, values);
		for (size_t i = start; i < 30; i++)
			values[i] += 0.1;
		steps = kerf_steps_find(values, 30);
		found += steps.count == 1 && *steps.starts == start &&
			 fabs(*steps.sizes - 0.1) < 0.03;
		kerf_steps_clear(&steps);
	}
	assert_in_range(found, TRIALS / 5 * 97 / 100, TRIALS / 5);
	gsl_rng_free(random);
}

static void many_small_steps_are_a_drift(void **state G_GNUC_UNUSED)
{
	for (size_t each = 1; each <= 3; each++) {
		double values[MOST_VALUES];
		KerfSteps steps;

		for (size_t i = 0; i < 11 * each; i++)
			values[i] = 0.01 * floor((double)i / (double)each) + 0.001 * sin((double)i);
		steps = kerf_steps_find(values, 11 * each);
		assert_int_equal(steps.count, 0);
		assert_float_equal(steps.drift, 0.1, 0.02);
		kerf_steps_clear(&steps);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(flat_series_have_no_step_or_drift),
		cmocka_unit_test(a_step_is_placed_and_sized),
		cmocka_unit_test(many_small_steps_are_a_drift),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
