#include "base/text.h"

#include "expect.h"

static void escapes_what_steers_a_terminal(void **state G_GNUC_UNUSED)
{
	assert_owned_equal(kerf_text_sanitize("naïve 関数"), "naïve 関数");
	assert_owned_equal(kerf_text_sanitize("\033[2Ja\nb\x7f"), "\\x1b[2Ja\\nb\\x7f");
	assert_owned_equal(kerf_text_sanitize("\xc2\x9b \xe2\x80\xa8"), "\\u009b \\u2028");
	assert_owned_equal(kerf_text_sanitize("\xff \xe2\x82"), "\\xff \\xe2\\x82");
}

static void counts_columns(void **state G_GNUC_UNUSED)
{
	assert_int_equal(kerf_text_width("12.3 µs"), 7);
	assert_int_equal(kerf_text_width("関数"), 4);
	assert_int_equal(kerf_text_width("e\u0301"), 1);
}

static void folds_templates_before_cutting(void **state G_GNUC_UNUSED)
{
	const char *name = "std::map<int, std::vector<std::string>>::operator<<";

	assert_owned_equal(kerf_text_shorten(name, 80), name);
	assert_owned_equal(kerf_text_shorten(name, 45),
			   "std::map<int, std::vector<…>>::operator<<");
	assert_owned_equal(kerf_text_shorten(name, 30), "std::map<…>::operator<<");
	assert_owned_equal(kerf_text_shorten(name, 18), "std::m…:operator<<");
	assert_owned_equal(kerf_text_shorten("a>bcdefghijkl", 6), "a>…jkl");
}

static void random_bytes_always_fit(void **state G_GNUC_UNUSED)
{
	static const char *const pieces[] = { "<", ">", "a", "関", "\u0301", "\033", "\xe2", "->" };
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);

	for (int trial = 0; trial < 5000; trial++) {
		g_autoptr(GString) text = g_string_new(NULL);
		size_t width = g_rand_int_range(rand, 0, 20);

		for (int i = g_rand_int_range(rand, 0, 20); i > 0; i--)
			g_string_append(text,
					pieces[g_rand_int_range(rand, 0, G_N_ELEMENTS(pieces))]);

		g_autofree char *safe = kerf_text_sanitize(text->str);
		g_autofree char *shortened = kerf_text_shorten(safe, width);

		assert_true(g_utf8_validate(shortened, -1, NULL));
		assert_in_range(kerf_text_width(shortened), 0, width);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(escapes_what_steers_a_terminal),
		cmocka_unit_test(counts_columns),
		cmocka_unit_test(folds_templates_before_cutting),
		cmocka_unit_test(random_bytes_always_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
