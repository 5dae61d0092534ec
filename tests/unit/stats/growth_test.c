/* Choosing a model, cutting data into pieces, and comparing orders, on seeded data. */
#include <glib.h>
#include <math.h>

#include "stats/growth/kernel.h"
#include "stats/growth/order.h"
#include "stats/growth/pieces.h"
#include "stats/growth/smooth.h"
#include "unit.h"

#define MAX_POINTS 1500
#define DOUBLINGS 12

static const KerfFormula truths[KERF_MODELS] = {
	{ KERF_MODEL_CONSTANT, { 40 } },           { KERF_MODEL_LOGARITHMIC, { 5, 3 } },
	{ KERF_MODEL_LINEAR, { 20, 2 } },          { KERF_MODEL_LINEARITHMIC, { 20, 2 } },
	{ KERF_MODEL_QUADRATIC, { 20, 3, 0.5 } },  { KERF_MODEL_POWER, { 2, 1.5 } },
	{ KERF_MODEL_EXPONENTIAL, { 3, 1.0005 } },
};

static KerfDatum points[MAX_POINTS];

/* At 8, 16, 32 and so on, each off by up to the share @noise. */
static KerfData sweep(const KerfFormula *truth, double noise, GRand *rand)
{
	for (int i = 0; i < DOUBLINGS; i++) {
		points[i].x = 8 << i;
		points[i].y = kerf_formula_evaluate(truth, points[i].x) *
			      (1 + noise * g_rand_double_range(rand, -1, 1));
	}
	return (KerfData){ points, DOUBLINGS };
}

static KerfChoice choose(KerfData data)
{
	KerfChoice choice;

	assert_true(kerf_choice_make(data, KERF_ALL_MODELS, &choice));
	return choice;
}

static void recovers_exact_models(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (KerfModel model = 0; model < KERF_MODELS; model++) {
		KerfData data = sweep(&truths[model], 0, rand);
		KerfChoice choice = choose(data);
		KerfRegression regression;

		assert_int_equal(choice.best.model, model);
		assert_int_equal(choice.rivals, 0);
		assert_true(kerf_model_regress(model, data, &regression));
		for (int i = 0; i < KERF_MODEL_MAX_TERMS; i++) {
			assert_true(fabs(choice.best.b[i] - truths[model].b[i]) < 1e-6);
			assert_true(fabs(regression.formula.b[i] - truths[model].b[i]) < 1e-6);
		}
	}
}

static void chooses_alike_in_any_unit(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(2);

	for (int trial = 0; trial < 10 * KERF_MODELS; trial++) {
		KerfData data = sweep(&truths[trial % KERF_MODELS], 0.3, rand);
		KerfChoice before = choose(data), after;
		double factor = pow(10, g_rand_int_range(rand, -12, 13));

		for (size_t i = 0; i < data.count; i++)
			points[i].y *= factor;
		after = choose(data);
		assert_int_equal(after.best.model, before.best.model);
		assert_true(fabs(after.error - before.error) < 1e-3);
	}
}

static void is_not_misled_by_a_preempted_call(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(3);

	for (KerfModel model = 0; model <= KERF_MODEL_QUADRATIC; model++) {
		/* At the last size it could be growth. */
		for (int victim = 0; victim < DOUBLINGS - 1; victim++) {
			KerfData data = sweep(&truths[model], 0.03, rand);

			points[victim].y *= 30;
			assert_int_equal(choose(data).best.model, model);
		}
	}
}

static void names_rivals_over_a_narrow_range(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(4);
	KerfChoice choice;

	for (int i = 0; i < 10; i++)
		points[i] = (KerfDatum){ 100 + 10 * i,
					 (100 + 10 * i) * g_rand_double_range(rand, 0.95, 1.05) };
	choice = choose((KerfData){ points, 10 });
	assert_true((choice.rivals | 1u << choice.best.model) & 1u << KERF_MODEL_LINEAR);
	assert_true((choice.rivals | 1u << choice.best.model) & 1u << KERF_MODEL_LINEARITHMIC);
}

static void bisects_at_a_break_and_nowhere_else(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(5);
	KerfData data = { points, 64 }, pieces[KERF_MAX_PIECES];

	for (int i = 0; i < 64; i++)
		points[i] = (KerfDatum){ i + 1, (i + 1) * g_rand_double_range(rand, 0.95, 1.05) };
	assert_int_equal(kerf_pieces_bisect(data, KERF_ALL_MODELS, pieces), 1);
	for (int i = 48; i < 64; i++)
		points[i].y *= 5;
	assert_int_equal(kerf_pieces_bisect(data, KERF_ALL_MODELS, pieces), 2);
	assert_int_equal(pieces[0].count, 48);
}

static KerfGrowthVerdict judge(KerfFormula old, KerfFormula new, GRand *rand)
{
	KerfChoice before = choose(sweep(&old, 0.05, rand)),
		   after = choose(sweep(&new, 0.05, rand));
	KerfGrowth was = kerf_growth_from_choice(&before), is = kerf_growth_from_choice(&after);

	return kerf_growth_compare(&was, &is);
}

static void ranks_the_orders(void **state G_GNUC_UNUSED)
{
	static const KerfModel rising[] = {
		KERF_MODEL_CONSTANT,     KERF_MODEL_LOGARITHMIC, KERF_MODEL_LINEAR,
		KERF_MODEL_LINEARITHMIC, KERF_MODEL_POWER,       KERF_MODEL_QUADRATIC,
		KERF_MODEL_EXPONENTIAL,
	};
	KerfFormula slower = { KERF_MODEL_LINEAR, { 20, 50 } };
	KerfFormula falling = { KERF_MODEL_LOGARITHMIC, { 100, -8 } };
	g_autoptr(GRand) rand = g_rand_new_with_seed(6);

	for (int old = 0; old < KERF_MODELS; old++) {
		for (int new = 0; new < KERF_MODELS; new ++) {
			KerfGrowthVerdict verdict =
				judge(truths[rising[old]], truths[rising[new]], rand);

			/* Over these sizes the exponential only just begins to gain on the square.
			 */
			if (MAX(old, new) < KERF_MODELS - 1 || MIN(old, new) != KERF_MODELS - 2)
				assert_int_equal(verdict, new > old   ? KERF_GROWTH_WORSE
							  : new < old ? KERF_GROWTH_BETTER
								      : KERF_GROWTH_SAME);
		}
	}
	assert_int_equal(judge(truths[KERF_MODEL_LINEAR], slower, rand), KERF_GROWTH_SAME);
	assert_int_equal(judge(truths[KERF_MODEL_CONSTANT], falling, rand), KERF_GROWTH_SAME);
}

/* Repeated, negative, huge and tiny values, with few points or more than are fitted. */
static KerfData make_awkward(GRand *rand)
{
	static const double values[] = { 0, 0, 1, 1, 2, -3, 0.5, 1e-200, 1e15, 1e70 };
	size_t count = g_rand_int_range(rand, 0, 20) ? g_rand_int_range(rand, 3, 20) : MAX_POINTS;
	int variety = g_rand_int_range(rand, 1, G_N_ELEMENTS(values) + 1);
	double x = g_rand_int_range(rand, -3, 3);

	for (size_t i = 0; i < count; i++) {
		x += i < 3 ? 1 : fabs(values[g_rand_int_range(rand, 0, variety)]);
		points[i] = (KerfDatum){ x, values[g_rand_int_range(rand, 0, variety)] };
	}
	return (KerfData){ points, count };
}

static void assert_within_data(KerfData data, const double *fitted)
{
	double most = 0;

	for (size_t i = 0; i < data.count; i++)
		most = fmax(most, fabs(data.at[i].y));
	for (size_t i = 0; i < data.count; i++)
		assert_true(fabs(fitted[i]) <= most * (1 + 1e-9));
}

static void copes_with_any_finite_data(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(7);
	double fitted[MAX_POINTS];

	for (int trial = 0; trial < 200; trial++) {
		KerfData data = make_awkward(rand), pieces[KERF_MAX_PIECES];
		KerfChoice choice = choose(data);
		KerfPrediction prediction = kerf_choice_predict(&choice, 7);
		size_t count = trial % 2 ? kerf_pieces_cut_evenly(data, trial, pieces)
					 : kerf_pieces_bisect(data, KERF_ALL_MODELS, pieces);
		const KerfDatum *next = data.at;

		assert_true(choice.deficits[choice.best.model] == 0 && choice.error <= 2);
		assert_false(prediction.low > prediction.value ||
			     prediction.value > prediction.high);
		for (size_t i = 0; i < count; next += pieces[i++].count)
			assert_true(pieces[i].at == next && (!i || next[-1].x < next->x));
		assert_ptr_equal(next, data.at + data.count);
		kerf_smooth_by_buckets(data, 1 + trial, trial % 2, fitted);
		assert_within_data(data, fitted);
		kerf_smooth_by_window(data, 1 + trial % 25, trial % 3, fitted);
		assert_within_data(data, fitted);
		kerf_kernel_smooth(data, trial % 3,
				   kerf_kernel_choose_bandwidth(data, trial % 3, trial / 3 % 3),
				   fitted);
		assert_within_data(data, fitted);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(recovers_exact_models),
		cmocka_unit_test(chooses_alike_in_any_unit),
		cmocka_unit_test(is_not_misled_by_a_preempted_call),
		cmocka_unit_test(names_rivals_over_a_narrow_range),
		cmocka_unit_test(bisects_at_a_break_and_nowhere_else),
		cmocka_unit_test(ranks_the_orders),
		cmocka_unit_test(copes_with_any_finite_data),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
