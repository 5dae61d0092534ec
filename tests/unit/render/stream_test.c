#include "render/render.h"

#include "base/error.h"
#include "expect.h"
#include "profile/file.h"
#include "scratch.h"

static const KerfColumn columns[] = {
	{ "name", .type = KERF_STRING },
	{ "at_ns", .type = KERF_INTEGER, .unit = "ns", .show = KERF_SHOW_SECONDS,
	  .additive = true },
};
static const KerfSchema schema = { "ticks", KERF_COLUMNS(columns) };

typedef struct {
	int made, count;
	bool fails;
	size_t most_held;
} Ticks;

static bool add_tick(KerfTable *table, void *data, GError **error)
{
	Ticks *ticks = data;
	g_autofree char *name = g_strdup_printf("tick%d", ticks->made);

	if (ticks->made == ticks->count)
		return !ticks->fails || kerf_fail(error, "the clock broke");
	kerf_table_add(table, kerf_string(name), kerf_int(ticks->made - 1));
	ticks->made++;
	ticks->most_held = MAX(ticks->most_held, kerf_table_count_rows(table));
	return true;
}

static bool render(Ticks *ticks, KerfRenderOptions options, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("test");
	KerfTable *table = kerf_profile_add_table(profile, &schema);

	return kerf_table_stream(table, (KerfRowSource){ add_tick, NULL, ticks }, error) &&
	       kerf_render_to_path(profile, &options, "out", error);
}

static void every_format_has_each_row_once_and_holds_few(void **state G_GNUC_UNUSED)
{
	for (KerfFormat format = KERF_FORMAT_TEXT; format <= KERF_FORMAT_MARKDOWN; format++) {
		Ticks ticks = { .count = 1024 };
		g_autofree char *text = NULL;
		const char *rest;

		assert_true(render(&ticks, (KerfRenderOptions){ .format = format }, NULL));
		rest = text = scratch_read("out");
		for (int i = 0; i < ticks.count; i++) {
			do
				rest = strstr(rest, "tick") + strlen("tick");
			while (*rest == 's');
			assert_int_equal(g_ascii_strtoll(rest, NULL, 10), i);
		}
		assert_null(strstr(rest, "tick"));
		assert_in_range(ticks.most_held, 1, 256);
	}
}

static void json_reads_back(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfProfile) profile = NULL;

	assert_true(render(&(Ticks){ .count = 700 },
			   (KerfRenderOptions){ .format = KERF_FORMAT_JSON }, NULL));
	profile = kerf_profile_load("out", NULL);
	assert_int_equal(kerf_table_count_rows(kerf_profile_get_table(profile, "ticks")), 700);
}

static void a_limit_stops_the_source(void **state G_GNUC_UNUSED)
{
	Ticks ticks = { .count = 100000 };

	assert_true(render(&ticks, (KerfRenderOptions){ .max_rows = 2 }, NULL));
	assert_owned_equal(scratch_read("out"), "            at   name\n"
						"  -0.000000001   tick0\n"
						"   0.000000000   tick1\n"
						"                 more (--all lists them)\n");
	assert_in_range(ticks.made, 3, 256);
}

static void a_failed_source_keeps_the_old_file(void **state G_GNUC_UNUSED)
{
	g_autoptr(GError) error = NULL;

	assert_true(g_file_set_contents("out", "old", -1, NULL));
	for (int count = 0; count < 1000; count += 300) {
		assert_false(render(&(Ticks){ .count = count, .fails = true },
				    (KerfRenderOptions){ 0 }, &error));
		assert_error(error, "the clock broke");
		assert_owned_equal(scratch_read("out"), "old");
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(every_format_has_each_row_once_and_holds_few),
		scratch_test(json_reads_back),
		scratch_test(a_limit_stops_the_source),
		scratch_test(a_failed_source_keeps_the_old_file),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
