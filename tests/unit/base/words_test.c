#include "base/system/words.h"

#include "unit.h"

static void expect_words(const char *command, const char *expected)
{
	g_auto(GStrv) words = kerf_words_split(command, NULL);
	g_autofree char *joined = g_strjoinv("|", words);

	assert_string_equal(joined, expected);
}

static void quotes_need_no_shell(void **state)
{
	(void)state;
	expect_words("  ./a  --n=3 x#y", "./a|--n=3|x#y");
	expect_words("a 'b; $c' \"d > e\" f\\ \\*", "a|b; $c|d > e|f *");
	expect_words("a \"it's\" ''", "a|it's|");
}

static void shell_syntax_goes_to_the_shell(void **state)
{
	static const char *const commands[] = {
		"a | b",   "a >f",  "a \"$HOME\"", "a *.c", "a; b",
		"N=1 ./a", "a ~/f", "exit 3",      "! a",   "a `b`"
	};

	(void)state;
	for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
		g_autofree char *expected = g_strconcat("/bin/sh|-c|", commands[i], NULL);

		expect_words(commands[i], expected);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(quotes_need_no_shell),
		cmocka_unit_test(shell_syntax_goes_to_the_shell),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
