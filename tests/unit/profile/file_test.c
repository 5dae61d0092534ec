#include "profile/file.h"

#include "expect.h"
#include "scratch.h"

static const KerfColumn columns[] = {
	{ "name", .type = KERF_STRING, .key = true, .heading = "function" },
	{ "total_ns", .type = KERF_INTEGER, .unit = "ns", .better = KERF_LOWER, .additive = true },
	{ "share", .type = KERF_NUMBER, .show = KERF_SHOW_BARE },
	{ "ok", .type = KERF_BOOLEAN },
};
static const KerfSchema schema = { "calls", KERF_COLUMNS(columns), .view = KERF_VIEW_FLAME,
				   .title = "Calls", .on_request = true };

static KerfProfile *new_example(void)
{
	KerfProfile *profile = kerf_profile_new("record");
	KerfTable *table = kerf_profile_add_table(profile, &schema);

	kerf_profile_set_headline(profile, "parse is slow");
	kerf_profile_set_subtitle(profile, "./app");
	kerf_profile_set_next(profile, "kerf report");
	kerf_profile_add_note(profile, "a note");
	kerf_profile_set_meta(profile, "machine", json_tokener_parse("{\"load\": [NaN, 0.5]}"));
	kerf_profile_set_summary(profile, "events", kerf_uint(UINT64_MAX));
	kerf_table_add(table, kerf_string("\"\\\n\033\xff é"), kerf_uint(UINT64_MAX),
		       kerf_real(0.1), kerf_bool(true));
	kerf_table_add(table, kerf_null(), kerf_int(INT64_MIN), kerf_real(INFINITY),
		       kerf_bool(false));
	kerf_table_add(table, kerf_string(""), kerf_uint(0), kerf_real(75), kerf_null());
	return profile;
}

static const char example_json[] =
	"{\n"
	"  \"kerf\": 1,\n"
	"  \"kind\": \"record\",\n"
	"  \"headline\": \"parse is slow\",\n"
	"  \"subtitle\": \"./app\",\n"
	"  \"meta\": {\"machine\": {\"load\": [null, 0.5]}},\n"
	"  \"summary\": {\"events\": 18446744073709551615},\n"
	"  \"schema\": {\n"
	"    \"calls\": {\"key\": [\"name\"], \"view\": \"flame\", \"title\": \"Calls\", "
	"\"on_request\": true, \"columns\": ["
	"{\"name\": \"name\", \"type\": \"string\", \"heading\": \"function\"}, "
	"{\"name\": \"total_ns\", \"type\": \"integer\", \"unit\": \"ns\", \"better\": \"lower\", "
	"\"additive\": true}, "
	"{\"name\": \"share\", \"type\": \"number\", \"show\": \"bare\"}, "
	"{\"name\": \"ok\", \"type\": \"boolean\"}]}\n"
	"  },\n"
	"  \"tables\": {\n"
	"    \"calls\": [\n"
	"      {\"name\": \"\\\"\\\\\\u000a\\u001b\ufffd é\", \"total_ns\": 18446744073709551615, "
	"\"share\": 0.1, \"ok\": true},\n"
	"      {\"name\": null, \"total_ns\": -9223372036854775808, \"share\": null, \"ok\": "
	"false},\n"
	"      {\"name\": \"\", \"total_ns\": 0, \"share\": 75.0, \"ok\": null}\n"
	"    ]\n"
	"  },\n"
	"  \"notes\": [\n"
	"    \"a note\"\n"
	"  ],\n"
	"  \"next\": \"kerf report\"\n"
	"}\n";

static void writes_strict_json(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfProfile) profile = new_example();

	assert_true(kerf_profile_save(profile, "p.json", NULL));
	assert_owned_equal(scratch_read("p.json"), example_json);
}

static void reads_back_everything_after_a_bom(void **state G_GNUC_UNUSED)
{
	g_autofree char *marked = g_strconcat("\ufeff", example_json, "\r\n", NULL);

	assert_true(g_file_set_contents("in.json", marked, -1, NULL));
	g_autoptr(KerfProfile) profile = kerf_profile_load("in.json", NULL);

	assert_non_null(profile);
	assert_int_equal(kerf_profile_get_summary(profile, "events").uint, UINT64_MAX);
	assert_true(kerf_profile_save(profile, "out.json", NULL));
	assert_owned_equal(scratch_read("out.json"), example_json);
}

static void reals_survive_exactly(void **state G_GNUC_UNUSED)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(1);
	char buffer[KERF_VALUE_TEXT_SIZE];

	for (int i = 0; i < 10000; i++) {
		double real = ldexp(g_rand_double(rand) - 0.5, g_rand_int_range(rand, -1000, 1000));

		assert_true(g_ascii_strtod(kerf_value_to_text(kerf_real(real), buffer), NULL) ==
			    real);
	}
}

/* @json has ' for ". */
static KerfProfile *parse(const char *json, GError **error)
{
	g_autofree char *text = g_strdelimit(g_strdup(json), "'", '"');

	return kerf_profile_parse(text, strlen(text), error);
}

static void assert_refused(const char *json, const char *cause)
{
	GError *error = NULL;

	assert_null(parse(json, &error));
	assert_error(error, cause);
}

#define WITH(members) "{'kerf': 1, 'kind': 'k', " members "}"
#define TABLE(schema, rows) WITH("'schema': {'t': {" schema "}}, 'tables': {'t': " rows "}")
#define COLUMN_N "{'name': 'n', 'type': 'integer'}"
#define ROWS(rows) TABLE("'columns': [" COLUMN_N "]", rows)

static void passes_over_unknown_hints(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfProfile) profile = parse(
		TABLE("'view': 'globe', 'title': 3, 'columns': [" COLUMN_N "]", "[{}]"), NULL);
	const KerfTable *table = kerf_profile_get_table(profile, "t");

	assert_int_equal(kerf_table_get_schema(table)->view, KERF_VIEW_TABLE);
	assert_int_equal(kerf_table_get(table, 0, 0).kind, KERF_VALUE_NULL);
}

static void names_what_is_wrong(void **state G_GNUC_UNUSED)
{
	assert_refused("", "it is empty");
	assert_refused("{'kerf': 1", "ends too early");
	assert_refused("{\n\n oops}", "line 3");
	assert_refused("{} {}", "not valid JSON");
	assert_refused("[1]", "not a Kerf profile");
	assert_refused("{'kerf': 7}", "format version 7, and this Kerf reads version 1");
	assert_refused("{'kerf': 1}", "\"kind\" is missing");
	assert_refused(WITH("'meta': []"), "\"meta\" has the type array, not object");
	assert_refused(WITH("'notes': [1]"), "note 1 is not a string");
	assert_refused(WITH("'schema': {}, 'tables': {'\\u001b': []}"),
		       "\"\\x1b\": it has no schema");
	assert_refused(TABLE("'columns': []", "[]"), "0 columns");
	assert_refused(TABLE("'columns': [3]", "[]"), "column 1: \"name\" is missing");
	assert_refused(TABLE("'columns': [{'name': 'n', 'type': 'date'}]", "[]"),
		       "\"type\" is not");
	assert_refused(TABLE("'columns': [{'name': 'n', 'type': 'number', 'better': 'up'}]", "[]"),
		       "\"better\" is not");
	assert_refused(TABLE("'columns': [" COLUMN_N "," COLUMN_N "]", "[]"), "the same name");
	assert_refused(TABLE("'key': [null], 'columns': [" COLUMN_N "]", "[]"), "not a column");
	assert_refused(ROWS("{}"), "not an array of rows");
	assert_refused(ROWS("[1]"), "row 1: it is not an object");
	assert_refused(ROWS("[{}, {'n': 'x'}]"), "row 2: \"n\" is not of the type integer");
	assert_refused(ROWS("[{'n': []}]"), "not of the type integer");
	assert_refused(ROWS("[{'m': 1}]"), "not in the schema");
}

static void damage_never_crashes(void **state G_GNUC_UNUSED)
{
	for (size_t i = 0; i + 2 < strlen(example_json); i++) {
		g_autofree char *changed = g_strdup(example_json);

		assert_null(kerf_profile_parse(example_json, i, NULL));
		for (const char *c = "0\"x[ "; *c; c++) {
			changed[i] = *c;
			kerf_profile_free(kerf_profile_parse(changed, strlen(changed), NULL));
		}
	}
}

static void refuses_too_many_tables_or_cells(void **state G_GNUC_UNUSED)
{
	g_autoptr(GString) tables =
		g_string_new("{'kerf': 1, 'kind': 'k', 'schema': {}, 'tables': {");
	g_autoptr(GString) cells =
		g_string_new("{'kerf': 1, 'kind': 'k', 'schema': {'t': {'columns': [");

	for (int i = 0; i < 1999; i++) {
		g_string_append_printf(tables, "'t%d': [], ", i);
		g_string_append_printf(cells, "{'name': 'c%d', 'type': 'string'}, ", i);
	}
	g_string_append(cells, COLUMN_N "]}}, 'tables': {'t': [");
	for (int i = 0; i < 20000; i++)
		g_string_append(cells, "{}, ");
	assert_refused(g_string_append(tables, "'t': []}}")->str, "more than 1000 tables");
	assert_refused(g_string_append(cells, "{}]}}")->str, "cells");
}

static void unreadable_files(void **state G_GNUC_UNUSED)
{
	GError *error = NULL;

	assert_null(kerf_profile_load("missing.json", &error));
	assert_error(error, "cannot read missing.json: No such file");
	assert_null(kerf_profile_load(".", &error));
	assert_error(error, "Is a directory");
	assert_null(kerf_profile_load("/dev/zero", &error));
	assert_error(error, "larger than the limit of 128 MiB");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(writes_strict_json),
		scratch_test(reads_back_everything_after_a_bom),
		cmocka_unit_test(reals_survive_exactly),
		cmocka_unit_test(passes_over_unknown_hints),
		cmocka_unit_test(names_what_is_wrong),
		cmocka_unit_test(damage_never_crashes),
		cmocka_unit_test(refuses_too_many_tables_or_cells),
		scratch_test(unreadable_files),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
