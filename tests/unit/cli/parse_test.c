#include "cli/parse.h"

#include "base/error.h"
#include "unit.h"

static const char *const policies[] = { "drop", "wait", NULL };

static struct {
	bool quiet, samples;
	const char *output;
	const char **sites;
	uint64_t delay_ns, buffer_bytes;
	int64_t hz;
	int policy;
} chosen;

static const KerfOption options[] = {
	{ "quiet", NULL, "Say less", KERF_FLAG(&chosen.quiet) },
	{ "output", "DIR", "Write here", KERF_PATH(&chosen.output), .letter = 'o' },
	{ "trace", "SITE", "Trace it", KERF_STRINGS(&chosen.sites) },
	{ "delay", "T", "Start late", KERF_DURATION(&chosen.delay_ns) },
	{ "buffer", "BYTES", "Hold this much", KERF_BYTES(&chosen.buffer_bytes) },
	{ "sample", "HZ", "Sample", KERF_INTEGER(&chosen.hz, 1, 5000), .implied = "999",
	  .given = &chosen.samples },
	{ "on-full", NULL, "What to do", KERF_CHOICE(&chosen.policy, policies) },
	{ NULL },
};
static const KerfOptionGroup group = { "Options", options };

static const KerfCommand wrapper = {
	.name = "wrap",
	.usage = "[OPTION...] -- CMD...",
	.groups = KERF_GROUPS(&group),
	.runs_program = true,
	.failure_status = KERF_EXIT_WRAPPER_ERROR,
};
static const KerfCommand wrapper_with_site = {
	.name = "cut",
	.usage = "SITE -- CMD...",
	.groups = KERF_GROUPS(&group),
	.operands = { "SITE", 1, 1, .completion = KERF_COMPLETE_NOTHING },
	.runs_program = true,
};
static const KerfCommand reader = {
	.name = "read",
	.usage = "[PATH...]",
	.groups = KERF_GROUPS(&group),
	.operands = { "PATH", 0, KERF_UNLIMITED, .completion = KERF_COMPLETE_PATH },
};

static KerfArguments arguments;
static bool wants_help;
static GError *error;

#define WORDS(...) ((char *[]){ __VA_ARGS__, NULL })

static int forget(G_GNUC_UNUSED void **state)
{
	g_clear_pointer(&arguments.operands, g_free);
	g_clear_error(&error);
	g_free(chosen.sites);
	memset(&chosen, 0, sizeof(chosen));
	return 0;
}

static bool parse(const KerfCommand *command, char **words)
{
	forget(NULL);
	return kerf_parse(command, words, &arguments, &wants_help, &error);
}

static void stores_each_type(G_GNUC_UNUSED void **state)
{
	assert_true(parse(&reader, WORDS("--quiet", "-o", "-x", "--trace=a=b", "--trace", "c",
					 "--delay", "1.5ms", "--buffer=2K", "--on-full", "wait")));
	assert_true(chosen.quiet);
	assert_string_equal(chosen.output, "-x");
	assert_string_equal(chosen.sites[0], "a=b");
	assert_string_equal(chosen.sites[1], "c");
	assert_null(chosen.sites[2]);
	assert_int_equal(chosen.delay_ns, 1500000);
	assert_int_equal(chosen.buffer_bytes, 2048);
	assert_int_equal(chosen.policy, 1);
	assert_false(chosen.samples);
}

static void binds_an_optional_value_only_with_equals(G_GNUC_UNUSED void **state)
{
	assert_true(parse(&wrapper, WORDS("--sample", "100")));
	assert_true(chosen.samples);
	assert_int_equal(chosen.hz, 999);
	assert_string_equal(arguments.program[0], "100");

	assert_true(parse(&wrapper, WORDS("--sample=100", "app")));
	assert_int_equal(chosen.hz, 100);
	assert_false(parse(&wrapper, WORDS("--sample=", "app")));
	assert_false(parse(&wrapper, WORDS("--sample=5001", "app")));
}

static void leaves_the_program_its_words(G_GNUC_UNUSED void **state)
{
	char **bare = WORDS("--quiet", "app", "--help", "--", "\xff");
	char **marked = WORDS("--", "--quiet", "--");

	assert_true(parse(&wrapper, bare));
	assert_false(wants_help);
	assert_ptr_equal(arguments.program, bare + 1);

	assert_true(parse(&wrapper, marked));
	assert_false(chosen.quiet);
	assert_ptr_equal(arguments.program, marked + 1);
}

static void takes_operands_before_the_program(G_GNUC_UNUSED void **state)
{
	assert_true(parse(&wrapper_with_site, WORDS("solve", "--quiet", "app")));
	assert_string_equal(arguments.operands[0], "solve");
	assert_string_equal(arguments.program[0], "app");

	assert_false(parse(&wrapper_with_site, WORDS("--", "app")));
	assert_string_equal(error->message, "missing SITE" KERF_FIX "kerf cut SITE -- CMD...");
}

static void mixes_operands_with_options(G_GNUC_UNUSED void **state)
{
	assert_true(parse(&reader, WORDS("a", "-ob", "-", "--", "--quiet")));
	assert_string_equal(chosen.output, "b");
	assert_int_equal(arguments.operand_count, 3);
	assert_string_equal(arguments.operands[1], "-");
	assert_string_equal(arguments.operands[2], "--quiet");
	assert_null(arguments.program);
}

static void names_what_is_wrong(G_GNUC_UNUSED void **state)
{
	assert_false(parse(&wrapper, WORDS("--quiet", "--")));
	assert_true(g_str_has_prefix(error->message, "no program to run"));
	assert_false(parse(&wrapper, WORDS("--trace", "--", "app")));
	assert_true(g_str_has_prefix(error->message, "--trace needs a value"));
	assert_false(parse(&wrapper, WORDS("--delay=soon", "app")));
	assert_true(g_str_has_prefix(error->message, "--delay: "));
}

static void only_a_wrapper_exits_as_a_shell_would(G_GNUC_UNUSED void **state)
{
	GError failure = { KERF_ERROR, KERF_ERROR_FAILED, NULL };

	assert_int_equal(kerf_command_get_failure_status(&wrapper, &failure), 125);
	failure.code = KERF_ERROR_PROGRAM_NOT_RUNNABLE;
	assert_int_equal(kerf_command_get_failure_status(&wrapper, &failure), 126);
	failure.code = KERF_ERROR_PROGRAM_MISSING;
	assert_int_equal(kerf_command_get_failure_status(&wrapper, &failure), 127);
	assert_int_equal(kerf_command_get_failure_status(&wrapper_with_site, &failure), 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stores_each_type),
		cmocka_unit_test(binds_an_optional_value_only_with_equals),
		cmocka_unit_test(leaves_the_program_its_words),
		cmocka_unit_test(takes_operands_before_the_program),
		cmocka_unit_test(mixes_operands_with_options),
		cmocka_unit_test(names_what_is_wrong),
		cmocka_unit_test(only_a_wrapper_exits_as_a_shell_would),
	};

	return cmocka_run_group_tests(tests, NULL, forget);
}
