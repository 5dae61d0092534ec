#include "profile/profile.h"

#include "expect.h"

static const KerfColumn columns[] = {
	{ "name", .type = KERF_STRING, .key = true },
	{ "value", .type = KERF_NUMBER },
};
static const KerfSchema schema = { "things", KERF_COLUMNS(columns) };

static char *sorted_names(KerfTable *table, const char *column, KerfOrder order)
{
	GString *names = g_string_new(NULL);

	kerf_table_sort(table, column, order);
	for (size_t row = 0; row < kerf_table_count_rows(table); row++)
		g_string_append(names, kerf_table_get(table, row, 0).string);
	return g_string_free(names, FALSE);
}

static void sorts_stably_with_nulls_last(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfTable) table = kerf_table_new(&schema);

	kerf_table_add(table, kerf_string("n"), kerf_real(NAN));
	kerf_table_add(table, kerf_string("c"), kerf_real(2));
	kerf_table_add(table, kerf_string("e"), kerf_uint(UINT64_MAX));
	kerf_table_add(table, kerf_string("d"), kerf_uint(UINT64_MAX - 1));
	kerf_table_add(table, kerf_string("b"), kerf_uint(2));
	kerf_table_add(table, kerf_string("a"), kerf_int(-1));
	assert_owned_equal(sorted_names(table, "value", KERF_ASCENDING), "acbden");
	assert_owned_equal(sorted_names(table, "name", KERF_ASCENDING), "abcden");
	assert_owned_equal(sorted_names(table, "value", KERF_DESCENDING), "edbcan");
}

static void a_million_rows_share_their_strings(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfTable) table = kerf_table_new(&schema);
	char name[] = "a";

	for (int i = 0; i < 1000000; i++) {
		name[0] = 'a' + i % 2;
		kerf_table_add(table, kerf_string(name), kerf_int(i));
	}
	assert_int_equal(kerf_table_count_rows(table), 1000000);
	assert_int_equal(kerf_table_get(table, 999999, 1).uint, 999999);
	assert_string_equal(kerf_table_get(table, 0, 0).string, "a");
	assert_ptr_equal(kerf_table_get(table, 0, 0).string,
			 kerf_table_get(table, 999998, 0).string);
}

static void a_profile_finds_its_parts(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("record");
	KerfTable *table = kerf_profile_add_table(profile, &schema);

	kerf_profile_add_note(profile, "no %s", "symbols");
	kerf_profile_add_note(profile, "no symbols");
	kerf_profile_set_headline(profile, "slow");
	kerf_profile_set_headline(profile, "%s, twice", profile->headline);
	assert_int_equal(profile->notes->len, 1);
	assert_string_equal(profile->headline, "slow, twice");
	assert_ptr_equal(kerf_profile_get_table(profile, "things"), table);
	assert_null(kerf_profile_get_table(profile, "others"));
	assert_int_equal(kerf_table_find_column(table, "missing"), -1);
	assert_int_equal(kerf_profile_get_summary(profile, "missing").kind, KERF_VALUE_NULL);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sorts_stably_with_nulls_last),
		cmocka_unit_test(a_million_rows_share_their_strings),
		cmocka_unit_test(a_profile_finds_its_parts),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
