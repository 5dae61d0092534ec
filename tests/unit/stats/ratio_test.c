#include "stats/ratio.h"

#include <glib.h>
#include <math.h>

#include "unit.h"

static void weighs_pairs_by_size(void **state G_GNUC_UNUSED)
{
	KerfRatio ratio = { 0 };

	kerf_ratio_add(&ratio, 10, 1);
	assert_true(isnan(kerf_ratio_get_error(&ratio)));
	kerf_ratio_add(&ratio, 10, 3);
	assert_true(kerf_ratio_get(&ratio) == 5);
	/* The residuals are 5 and -5: sqrt(50 * 2 / 1) / 4. */
	assert_true(kerf_ratio_get_error(&ratio) == 2.5);
}

static void has_no_value_without_a_denominator(void **state G_GNUC_UNUSED)
{
	KerfRatio ratio = { 0 };

	kerf_ratio_add(&ratio, 1, 0);
	kerf_ratio_add(&ratio, 2, 0);
	assert_false(isfinite(kerf_ratio_get(&ratio)));
	assert_true(isnan(kerf_ratio_get_error(&ratio)));
}

static void knows_students_factors(void **state G_GNUC_UNUSED)
{
	assert_true(fabs(kerf_student_factor(1) - 12.706) < 0.001);
	assert_true(fabs(kerf_student_factor(10) - 2.228) < 0.001);
	assert_true(isnan(kerf_student_factor(0)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(weighs_pairs_by_size),
		cmocka_unit_test(has_no_value_without_a_denominator),
		cmocka_unit_test(knows_students_factors),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
