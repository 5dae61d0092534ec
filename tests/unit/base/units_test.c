#include "base/units.h"

#include "base/error.h"
#include "expect.h"

typedef gboolean Parser(const char *text, uint64_t *value, GError **error);

static uint64_t parse(Parser *parser, const char *text)
{
	uint64_t value = 0;

	assert_true(parser(text, &value, NULL));
	return value;
}

static void assert_refused(Parser *parser, const char *text, const char *cause)
{
	GError *error = NULL;
	uint64_t value;

	assert_false(parser(text, &value, &error));
	assert_contains(error->message, KERF_FIX);
	assert_error(error, cause);
}

static void parses_durations(void **state G_GNUC_UNUSED)
{
	assert_int_equal(parse(kerf_parse_duration, "0"), 0);
	assert_int_equal(parse(kerf_parse_duration, "2"), 2000000000);
	assert_int_equal(parse(kerf_parse_duration, ".1"), 100000000);
	assert_int_equal(parse(kerf_parse_duration, "1.000000001s"), 1000000001);
	assert_int_equal(parse(kerf_parse_duration, "500ms"), 500000000);
	assert_int_equal(parse(kerf_parse_duration, "3us"), 3000);
	assert_int_equal(parse(kerf_parse_duration, "12.3 µs"), 12300);
	assert_int_equal(parse(kerf_parse_duration, "1.5m"), 90000000000);
	assert_int_equal(parse(kerf_parse_duration, "8h"), 28800000000000);
	assert_int_equal(parse(kerf_parse_duration, "18446744073709551615ns"), UINT64_MAX);
}

static void parses_sizes(void **state G_GNUC_UNUSED)
{
	assert_int_equal(parse(kerf_parse_bytes, "4096"), 4096);
	assert_int_equal(parse(kerf_parse_bytes, "64k"), 65536);
	assert_int_equal(parse(kerf_parse_bytes, "8MiB"), 8 << 20);
	assert_int_equal(parse(kerf_parse_bytes, "1.5G"), 3 << 29);
	assert_int_equal(parse(kerf_parse_bytes, "1GB"), 1000000000);
}

static void parses_percentages(void **state G_GNUC_UNUSED)
{
	double pct;

	assert_true(kerf_parse_percent("2.5", &pct, NULL) && pct == 2.5);
	assert_true(kerf_parse_percent("150 %", &pct, NULL) && pct == 150);
	assert_true(kerf_parse_signed_percent("-3%", &pct, NULL) && pct == -3);
	for (const char *const *text = (const char *[]){ "", "%", "-3", "2,5", "inf", "nan", NULL };
	     *text; text++)
		assert_false(kerf_parse_percent(*text, &pct, NULL));
}

static void names_the_mistake(void **state G_GNUC_UNUSED)
{
	assert_refused(kerf_parse_duration, "", "does not start with a number");
	assert_refused(kerf_parse_duration, "nan", "does not start with a number");
	assert_refused(kerf_parse_duration, "-1", "negative");
	assert_refused(kerf_parse_duration, "1,5s", "decimal point");
	assert_refused(kerf_parse_duration, "3 days", "unit is unknown");
	assert_refused(kerf_parse_duration, "0.1ns", "rounds to zero");
	assert_refused(kerf_parse_duration, "18446744073709551616ns", "too large");
	assert_refused(kerf_parse_bytes, "99999999T", "too large");
	assert_refused(kerf_parse_bytes, "5ms", "not a size");
}

static void formats(void **state G_GNUC_UNUSED)
{
	const struct {
		KerfFormatted actual;
		const char *expected;
	} cases[] = {
		{ kerf_format_duration(0), "0 ns" },
		{ kerf_format_duration(7), "7 ns" },
		{ kerf_format_duration(2.5), "2.50 ns" },
		{ kerf_format_duration(12345), "12.3 µs" },
		{ kerf_format_duration(99960), "100 µs" },
		{ kerf_format_duration(999999), "1.00 ms" },
		{ kerf_format_duration(-4.21e9), "-4.21 s" },
		{ kerf_format_duration(9e12), "150 min" },
		{ kerf_format_duration(8.64e13), "24.0 h" },
		{ kerf_format_bytes(512), "512 B" },
		{ kerf_format_bytes(1536), "1.50 KiB" },
		{ kerf_format_bytes(120 << 20), "120 MiB" },
		{ kerf_format_count(999), "999" },
		{ kerf_format_count(8400), "8,400" },
		{ kerf_format_count(UINT64_MAX), "18,446,744,073,709,551,615" },
		{ kerf_format_percent(41.24), "41.2%" },
		{ kerf_format_percent(-0.01), "0.0%" },
		{ kerf_format_number(0.01234), "0.0123" },
		{ kerf_format_number(-12345.6), "-12,346" },
		{ kerf_format_number(1e300), "1.00e+300" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
		assert_string_equal(cases[i].actual.text, cases[i].expected);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(parses_durations),
		cmocka_unit_test(parses_sizes),
		cmocka_unit_test(parses_percentages),
		cmocka_unit_test(names_the_mistake),
		cmocka_unit_test(formats),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
