#include "stats/shift.h"

#include <glib.h>
#include <gsl/gsl_randist.h>
#include <math.h>

#include "unit.h"

#define TRIALS 400
#define MOST_PAIRS 60

/* A run on a machine that drifts, alternates and sometimes stalls. */
static double draw_run(gsl_rng *random, double *drift, unsigned number)
{
	*drift += gsl_ran_gaussian(random, 0.01);
	return *drift + 0.03 * (number % 2) + gsl_ran_gaussian(random, 0.02) +
	       (gsl_rng_uniform(random) < 0.05 ? gsl_ran_exponential(random, 0.5) : 0);
}

static void draw_pairs(gsl_rng *random, double shift, double *differences)
{
	double drift = 0;

	for (unsigned i = 0; i < MOST_PAIRS; i++) {
		double first = draw_run(random, &drift, 0), second = draw_run(random, &drift, 1);

		differences[i] =
			shift + (gsl_rng_uniform_int(random, 2) ? first - second : second - first);
	}
}

static bool holds(KerfShift shift, double truth)
{
	return shift.low <= truth && truth <= shift.high;
}

/* Stops as kerf bench does, so the interval is that of a moment which the data chose. */
static void intervals_hold_wherever_it_stops(void **state G_GNUC_UNUSED)
{
	gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
	unsigned held = 0, held_fixed = 0, found = 0;

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		double truth = 0.02 * (trial % 5), differences[MOST_PAIRS];
		size_t count = 8;

		draw_pairs(random, truth, differences);
		while (count < MOST_PAIRS &&
		       kerf_shift_test(differences, count, 0) > KERF_VERDICT_LEVEL)
			count += 2;
		held += holds(kerf_shift_sequential(differences, count), truth);
		held_fixed +=
			holds(kerf_shift_paired(differences, 8 + trial % (MOST_PAIRS - 8)), truth);
		found += trial % 5 == 4 && count < MOST_PAIRS;
	}
	assert_in_range(held, TRIALS * 93 / 100, TRIALS);
	assert_in_range(held_fixed, TRIALS * 93 / 100, TRIALS * 99 / 100);
	assert_in_range(found, TRIALS / 5 * 95 / 100, TRIALS / 5);
	gsl_rng_free(random);
}

static void looking_often_raises_no_false_alarms(void **state G_GNUC_UNUSED)
{
	gsl_rng *random = gsl_rng_alloc(gsl_rng_mt19937);
	unsigned alarms = 0;

	for (unsigned trial = 0; trial < TRIALS; trial++) {
		double differences[MOST_PAIRS];
		bool has_rung = false;

		draw_pairs(random, 0, differences);
		for (size_t count = 1; count <= MOST_PAIRS; count++)
			has_rung |= kerf_shift_test(differences, count, 0) <= KERF_VERDICT_LEVEL;
		alarms += has_rung;
	}
	assert_in_range(alarms, 0, TRIALS / 100);
	gsl_rng_free(random);
}

static void corrects_as_holm_does(void **state G_GNUC_UNUSED)
{
	double p[] = { 0.04, 0.01, 0.03, 0.6 };
	const double corrected[] = { 0.09, 0.04, 0.09, 0.6 };

	kerf_holm_correct(p, 4);
	for (int i = 0; i < 4; i++)
		assert_float_equal(p[i], corrected[i], 1e-6);
}

static void verdicts(void **state G_GNUC_UNUSED)
{
	assert_int_equal(kerf_shift_judge((KerfShift){ 0.05, 0.01, 0.09, 0.001 }, 2, false),
			 KERF_VERDICT_WORSE);
	assert_int_equal(kerf_shift_judge((KerfShift){ 0.05, 0.01, 0.09, 0.001 }, 2, true),
			 KERF_VERDICT_BETTER);
	assert_int_equal(kerf_shift_judge((KerfShift){ 0.05, 0.01, 0.09, 0.03 }, 2, false),
			 KERF_VERDICT_INCONCLUSIVE);
	assert_int_equal(kerf_shift_judge((KerfShift){ 0.01, 0.005, 0.015, 0.001 }, 2, false),
			 KERF_VERDICT_SAME);
	assert_int_equal(kerf_shift_judge((KerfShift){ 0, -INFINITY, 0, 1 }, 200, false),
			 KERF_VERDICT_INCONCLUSIVE);
}

static void no_values_and_equal_ones(void **state G_GNUC_UNUSED)
{
	const double zeros[20] = { 0 };

	for (size_t count = 0; count <= 20; count += 20) {
		assert_true(kerf_shift_paired(zeros, count).p == 1 &&
			    kerf_shift_sequential(zeros, count).p == 1);
		assert_true(kerf_shift_unpaired(zeros, count, zeros, 3).p == 1);
		assert_true(holds(kerf_median(zeros, count), 0));
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(intervals_hold_wherever_it_stops),
		cmocka_unit_test(looking_often_raises_no_false_alarms),
		cmocka_unit_test(corrects_as_holm_does),
		cmocka_unit_test(verdicts),
		cmocka_unit_test(no_values_and_equal_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
