#include "render/render.h"

#include <pty.h>

#include "base/text.h"
#include "expect.h"
#include "profile/file.h"
#include "render/cell.h"
#include "scratch.h"

static const KerfColumn function_columns[] = {
	{ "name", .type = KERF_STRING, .heading = "function" },
	{ "module", .type = KERF_STRING, .show = KERF_SHOW_WHERE_MODULE },
	{ "file", .type = KERF_STRING, .show = KERF_SHOW_WHERE_FILE },
	{ "line", .type = KERF_INTEGER, .show = KERF_SHOW_WHERE_LINE },
	{ "samples", .type = KERF_INTEGER, .show = KERF_SHOW_NEVER },
	{ "self_pct", .type = KERF_NUMBER, .unit = "%", .additive = true },
	{ "margin_pct", .type = KERF_NUMBER, .unit = "%", .heading = "±95%",
	  .show = KERF_SHOW_BARE },
	{ "lost", .type = KERF_INTEGER, .show = KERF_SHOW_IF_ANY },
};
static const KerfSchema functions = { "functions", KERF_COLUMNS(function_columns) };

static const KerfColumn thread_columns[] = {
	{ "name", .type = KERF_STRING },
	{ "tid", .type = KERF_INTEGER, .show = KERF_SHOW_BARE },
	{ "cpu_ns", .type = KERF_INTEGER, .unit = "ns" },
	{ "change", .type = KERF_INTEGER },
};
static const KerfSchema threads = { "threads", KERF_COLUMNS(thread_columns), .title = "Threads",
				    .on_request = true };

static void add_function(KerfTable *table, const char *name, const char *file, double self)
{
	kerf_table_add(table, kerf_string(name), kerf_string("libzip.so.4"), kerf_string(file),
		       kerf_if(file, kerf_uint(88)), kerf_uint(1), kerf_real(self), kerf_real(1.06),
		       kerf_uint(0));
}

static KerfProfile *new_example(const char *first_name)
{
	KerfProfile *profile = kerf_profile_new("record");
	KerfTable *table = kerf_profile_add_table(profile, &functions);

	kerf_profile_set_headline(profile, "%s takes 41%%", first_name);
	kerf_profile_set_subtitle(profile, "./indexer   4.21 s wall");
	kerf_profile_add_note(profile, "libzip.so.4 has no symbols");
	kerf_profile_set_next(profile, "kerf report --all");
	add_function(table, first_name, "src/hash.c", 41.2);
	add_function(table, "関数", NULL, 9.4);
	add_function(table, "third", NULL, 6);
	add_function(table, "fourth", NULL, 5);
	table = kerf_profile_add_table(profile, &threads);
	kerf_table_add(table, kerf_string(first_name), kerf_uint(12345), kerf_uint(4210000000),
		       kerf_int(-8400));
	kerf_table_add(table, kerf_null(), kerf_uint(7), kerf_null(), kerf_uint(0));
	return profile;
}

#define TABLES(...) ((const char *const[]){ __VA_ARGS__, NULL })

static char *render(const char *first_name, KerfRenderOptions options)
{
	g_autoptr(KerfProfile) profile = new_example(first_name);

	assert_true(kerf_render_to_path(profile, &options, "out", NULL));
	return scratch_read("out");
}

static void text_leads_with_the_answer(void **state G_GNUC_UNUSED)
{
	assert_owned_equal(render("hash_token", (KerfRenderOptions){ .max_rows = 2 }),
			   "hash_token takes 41%\n"
			   "./indexer   4.21 s wall\n"
			   "\n"
			   "   self   ±95%   function     where\n"
			   "  41.2%    1.1   hash_token   src/hash.c:88\n"
			   "   9.4%    1.1   関数         libzip.so.4\n"
			   "  11.0%          2 others (--all lists them)\n"
			   "\n"
			   "note: libzip.so.4 has no symbols\n"
			   "next: kerf report --all\n");
}

static void text_shows_a_table_on_request(void **state G_GNUC_UNUSED)
{
	g_autofree char *text = render("main", (KerfRenderOptions){ .tables = TABLES("threads") });

	assert_null(strstr(text, "function"));
	assert_contains(text, "\nThreads\n"
			      "    tid      cpu   change   name\n"
			      "  12345   4.21 s   -8,400   main\n"
			      "      7        -        0\n");
}

static void markdown_has_the_same_content(void **state G_GNUC_UNUSED)
{
	assert_owned_equal(
		render("hash_token", (KerfRenderOptions){ KERF_FORMAT_MARKDOWN, .max_rows = 1 }),
		"### hash_token takes 41%\n\n"
		"./indexer   4.21 s wall\n\n"
		"| self | ±95% | function | where |\n"
		"| --: | --: | :-- | :-- |\n"
		"| 41.2% | 1.1 | hash_token | src/hash.c:88 |\n"
		"| 20.4% |  | 3 others (--all lists them) |  |\n\n"
		"**note:** libzip.so.4 has no symbols\n\n"
		"**next:** kerf report --all\n");
}

static void csv_has_every_row_and_its_notes_apart(void **state G_GNUC_UNUSED)
{
	FILE *notes = fopen("notes", "w");

	assert_owned_equal(
		render("f<a, \"b\">",
		       (KerfRenderOptions){ KERF_FORMAT_CSV, .max_rows = 1, .csv_notes = notes }),
		"name,module,file,line,samples,self_pct,margin_pct,lost\n"
		"\"f<a, \"\"b\"\">\",libzip.so.4,src/hash.c,88,1,41.2,1.06,0\n"
		"関数,libzip.so.4,,,1,9.4,1.06,0\n"
		"third,libzip.so.4,,,1,6.0,1.06,0\n"
		"fourth,libzip.so.4,,,1,5.0,1.06,0\n");
	fclose(notes);
	assert_owned_equal(scratch_read("notes"), "note: libzip.so.4 has no symbols\n");
}

static void json_keeps_the_envelope(void **state G_GNUC_UNUSED)
{
	g_autofree char *json =
		render("main", (KerfRenderOptions){ KERF_FORMAT_JSON, .max_rows = 1,
						    .tables = TABLES("threads", "threads") });
	g_autoptr(KerfProfile) profile = kerf_profile_parse(json, strlen(json), NULL);

	assert_string_equal(profile->headline, "main takes 41%");
	assert_int_equal(profile->tables->len, 1);
	assert_int_equal(kerf_table_count_rows(kerf_profile_get_table(profile, "threads")), 2);
}

static void assert_name_becomes(const char *name, KerfFormat format, const char *expected)
{
	g_autofree char *text =
		render(name, (KerfRenderOptions){ format, .tables = TABLES("threads") });

	assert_contains(text, expected);
	assert_null(strchr(text, '\033'));
}

static void awkward_names_stay_text(void **state G_GNUC_UNUSED)
{
	assert_name_becomes("\033[2J\na", KERF_FORMAT_TEXT, "   \\x1b[2J\\na\n");
	assert_name_becomes("\033[2J\na", KERF_FORMAT_CSV,
			    "\n\\x1b[2J\\na,12345,4210000000,-8400\n");
	assert_name_becomes("\033|<b>_x_*\n", KERF_FORMAT_MARKDOWN,
			    "| \\\\x1b\\|\\<b\\>\\_x\\_\\*\\\\n |");
	assert_name_becomes("- [a](b)", KERF_FORMAT_MARKDOWN, "| \\- \\[a\\](b) |");
	assert_name_becomes("=cmd()", KERF_FORMAT_CSV, "\n'=cmd(),");
	assert_name_becomes(" +1", KERF_FORMAT_CSV, "\n' +1,");
	assert_name_becomes("-1,2", KERF_FORMAT_CSV, "\n\"'-1,2\",");
	assert_name_becomes("@a", KERF_FORMAT_CSV, "\n'@a,");
}

#define LONG_NAME                                                                                  \
	"std::unordered_map<std::basic_string<char>, std::vector<std::pair<int, long>>>::find"

static char *render_on_terminal(unsigned short width)
{
	g_autoptr(KerfProfile) profile = new_example(LONG_NAME);
	GString *text = g_string_new(NULL);
	int screen, terminal;
	char block[256];
	ssize_t size;

	assert_int_equal(
		openpty(&screen, &terminal, NULL, NULL, &(struct winsize){ .ws_col = width }), 0);
	FILE *out = fdopen(terminal, "w");

	assert_true(kerf_render(profile, &(KerfRenderOptions){ 0 }, out, NULL));
	fclose(out);
	while ((size = read(screen, block, sizeof(block))) > 0)
		g_string_append_len(text, block, size);
	close(screen);
	return g_string_free(text, FALSE);
}

static void only_a_terminal_gets_style_and_short_names(void **state G_GNUC_UNUSED)
{
	g_setenv("TERM", "xterm", TRUE);
	g_unsetenv("NO_COLOR");
	g_autofree char *styled = render_on_terminal(200);
	g_autofree char *piped = render(LONG_NAME, (KerfRenderOptions){ 0 });
	g_setenv("NO_COLOR", "1", TRUE);
	g_autofree char *plain = render_on_terminal(60);
	g_auto(GStrv) lines = g_strsplit(plain, "\r\n", -1);

	assert_contains(styled, "\033[1m" LONG_NAME " takes");
	assert_contains(piped, LONG_NAME "   src/hash.c:88");
	assert_null(strchr(piped, '\033'));
	assert_null(strchr(plain, '\033'));
	assert_contains(plain, "   std::unordered_map<…>::find   src/hash.c:88");
	for (GStrv line = lines + 1; *line; line++)
		assert_in_range(kerf_text_width(*line), 0, 60);
}

static char *where(const char *file, const char *cwd)
{
	return kerf_cell_where(kerf_string(file), kerf_uint(3), kerf_null(), cwd);
}

static void paths_are_relative_where_shorter(void **state G_GNUC_UNUSED)
{
	assert_owned_equal(where("/home/u/app/src/a.c", "/home/u/app"), "src/a.c:3");
	assert_owned_equal(where("/home/u/app/src/a.c", "/home/u/app/build"), "../src/a.c:3");
	assert_owned_equal(where("/home/u/apple/a.c", "/home/u/app"), "../apple/a.c:3");
	assert_owned_equal(where("/a/b.c", "/a/x/y/z"), "/a/b.c:3");
	assert_owned_equal(where("/usr/include/a.h", "/"), "/usr/include/a.h:3");
}

static void assert_refused(const KerfProfile *profile, KerfRenderOptions options, const char *cause)
{
	GError *error = NULL;

	assert_false(kerf_render_to_path(profile, &options, "out", &error));
	assert_error(error, cause);
	assert_int_equal(scratch_count_files("."), 0);
}

static void wrong_tables_write_nothing(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfProfile) profile = new_example("main");
	g_autoptr(KerfProfile) empty = kerf_profile_new("record");

	assert_refused(profile, (KerfRenderOptions){ .tables = TABLES("x") }, "functions, threads");
	assert_refused(
		profile,
		(KerfRenderOptions){ KERF_FORMAT_CSV, .tables = TABLES("functions", "threads") },
		"exactly one table, not 2");
	assert_refused(empty, (KerfRenderOptions){ .tables = TABLES("x") }, "has no tables");
	assert_refused(empty, (KerfRenderOptions){ .format = KERF_FORMAT_CSV }, "not 0");
}

static void a_full_disk_is_an_error(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfProfile) profile = new_example("main");

	for (KerfFormat format = KERF_FORMAT_TEXT; format <= KERF_FORMAT_MARKDOWN; format++) {
		FILE *full = fopen("/dev/full", "w");
		GError *error = NULL;

		assert_false(kerf_render(profile, &(KerfRenderOptions){ .format = format }, full,
					 &error));
		assert_error(error, "No space left");
		fclose(full);
	}
}

static void formats_by_extension(void **state G_GNUC_UNUSED)
{
	GError *error = NULL;
	KerfFormat format;

	assert_true(kerf_format_from_path("out.markdown", &format, NULL));
	assert_int_equal(format, KERF_FORMAT_MARKDOWN);
	assert_true(kerf_format_from_path("run.kerf/out.CSV", &format, NULL));
	assert_int_equal(format, KERF_FORMAT_CSV);
	assert_true(kerf_format_from_path("run.kerf/out", &format, NULL));
	assert_int_equal(format, KERF_FORMAT_TEXT);
	assert_true(kerf_format_from_path("out.html", &format, NULL));
	assert_int_equal(format, KERF_FORMAT_HTML);
	assert_false(kerf_format_from_path("out.pdf", &format, &error));
	assert_error(error, "unknown format \"pdf\" for out.pdf");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(text_leads_with_the_answer),
		scratch_test(text_shows_a_table_on_request),
		scratch_test(markdown_has_the_same_content),
		scratch_test(csv_has_every_row_and_its_notes_apart),
		scratch_test(json_keeps_the_envelope),
		scratch_test(awkward_names_stay_text),
		scratch_test(only_a_terminal_gets_style_and_short_names),
		cmocka_unit_test(paths_are_relative_where_shorter),
		scratch_test(wrong_tables_write_nothing),
		cmocka_unit_test(a_full_disk_is_an_error),
		cmocka_unit_test(formats_by_extension),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
