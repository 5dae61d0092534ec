#include "extract/select.h"
#include "unit.h"

#define REGIONS 9
#define MAX_ERROR_PCT 15

static KerfPlan *make_plan(GRand *chance)
{
	KerfPlan *plan = kerf_plan_new("");

	for (unsigned i = 0; i < REGIONS; i++) {
		KerfRegion *region = kerf_plan_add_region(plan, "", "", "");

		region->coverage_pct = g_rand_int_range(chance, 1, 40);
		region->cost_ns = g_rand_int_range(chance, 1, 100) * UINT64_C(1000000);
		region->error_pct = g_rand_int_range(chance, 0, 8)
					    ? (double)g_rand_int_range(chance, 0, 20)
					    : NAN;
		for (unsigned k = 0; k < i; k++) {
			uint64_t overlaps = !g_rand_int_range(chance, 0, 4);

			region->overlaps |= overlaps << k;
			kerf_plan_get_region(plan, k)->overlaps |= overlaps << i;
		}
	}
	return plan;
}

/* UINT64_MAX if the set is not allowed. */
static uint64_t sum_cost(const KerfPlan *plan, uint64_t chosen)
{
	uint64_t cost_ns = 0;

	for (uint64_t left = chosen; left; left &= left - 1) {
		const KerfRegion *region = kerf_plan_get_region(plan, __builtin_ctzll(left));

		if (region->overlaps & chosen || !(region->error_pct <= MAX_ERROR_PCT))
			return UINT64_MAX;
		cost_ns += region->cost_ns;
	}
	return cost_ns;
}

static void no_other_set_is_better(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) chance = g_rand_new_with_seed(6);

	for (int round = 0; round < 100; round++) {
		g_autoptr(KerfPlan) plan = make_plan(chance);
		uint64_t widest = kerf_select_most_coverage(plan, MAX_ERROR_PCT);
		double most_pct = kerf_select_sum_coverage(plan, widest);
		uint64_t cheapest = kerf_select_least_cost(plan, MAX_ERROR_PCT, most_pct / 2);

		assert_true(sum_cost(plan, widest) < UINT64_MAX &&
			    sum_cost(plan, cheapest) < UINT64_MAX);
		assert_true(kerf_select_sum_coverage(plan, cheapest) >= most_pct / 2);
		for (uint64_t other = 0; other < 1 << REGIONS; other++) {
			double pct = kerf_select_sum_coverage(plan, other);

			assert_true(sum_cost(plan, other) == UINT64_MAX || pct <= most_pct);
			assert_true(pct < most_pct / 2 ||
				    sum_cost(plan, other) >= sum_cost(plan, cheapest));
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(no_other_set_is_better) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
