#include "exchange/log/scalar.h"

#include "expect.h"

static void a_comma_is_a_point_only_where_that_is_clear(void **state G_GNUC_UNUSED)
{
	assert_int_equal(kerf_scalar_classify("1,5", KERF_COMMA_TEXT), KERF_SCALAR_TEXT);
	assert_int_equal(kerf_scalar_classify("1,5", KERF_COMMA_UNSURE), KERF_SCALAR_REAL);
	assert_int_equal(kerf_scalar_classify("1,500", KERF_COMMA_UNSURE), KERF_SCALAR_TEXT);
	assert_int_equal(kerf_scalar_classify("0,500", KERF_COMMA_UNSURE), KERF_SCALAR_REAL);
	assert_int_equal(kerf_scalar_classify("1,500", KERF_COMMA_DECIMAL), KERF_SCALAR_REAL);
	assert_true(kerf_scalar_to_real("-1,25e1") == -12.5);
}

static void near_numbers_are_text(void **state G_GNUC_UNUSED)
{
	static const char *const texts[] = { "",      "-",    ".",   "1e", "e5",
					     "1.2.3", "0x10", "1 2", "00", "--1" };

	for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
		assert_int_equal(kerf_scalar_classify(texts[i], KERF_COMMA_DECIMAL),
				 KERF_SCALAR_TEXT);
}

static void times_read_back_from_any_place_of_the_point(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) random = g_rand_new_with_seed(1);
	bool is_local = false;

	for (int i = 0; i < 1000; i++) {
		int64_t ns = (int64_t)(g_rand_int(random) / 4) << 32 | g_rand_int(random), read;
		g_autofree char *digits = g_strdup_printf("%019" G_GINT64_FORMAT, ns);
		int point = g_rand_int_range(random, 0, 20);
		g_autofree char *text =
			g_strdup_printf("-%.*s.%se%d", point, digits, digits + point, 16 - point);

		assert_true(
			kerf_scalar_to_time(text, 1000, KERF_COMMA_TEXT, &read, &is_local, NULL));
		assert_int_equal(read, -ns);
	}
}

static void extreme_exponents(void **state G_GNUC_UNUSED)
{
	g_autoptr(GError) error = NULL;
	bool is_local = false;
	int64_t ns = 1;

	assert_true(kerf_scalar_to_time("9e-99999999999999999999", 1, KERF_COMMA_TEXT, &ns,
					&is_local, NULL));
	assert_int_equal(ns, 0);
	assert_false(kerf_scalar_to_time("9e99999999999999999999", 1, KERF_COMMA_TEXT, &ns,
					 &is_local, &error));
	assert_error(error, "146 years");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_comma_is_a_point_only_where_that_is_clear),
		cmocka_unit_test(near_numbers_are_text),
		cmocka_unit_test(times_read_back_from_any_place_of_the_point),
		cmocka_unit_test(extreme_exponents),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
