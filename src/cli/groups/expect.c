#include "cli/groups/expect.h"

#include "analysis/causal/expectation.h"
#include "analysis/causal/narrow.h"
#include "cli/command.h"
#include "cli/groups/result.h"
#include "cli/message.h"

static const char **texts;

static const KerfOption options[] = {
	{ "expect", "CLAIM",
	  "Exit with 1 unless a gain is in a range: "
	  "'target=SITE;point=NAME;speedup=50;gain=35..45'",
	  KERF_STRINGS(&texts) },
	{ NULL },
};

const KerfOptionGroup kerf_expect_options = { "Causal profiles", options };

static GPtrArray *parse_all(GError **error)
{
	g_autoptr(GPtrArray) expectations =
		g_ptr_array_new_with_free_func((GDestroyNotify)kerf_expectation_free);

	for (const char **text = texts; text && *text; text++) {
		KerfExpectation *expectation = kerf_expectation_parse(*text, error);

		if (!expectation)
			return NULL;
		g_ptr_array_add(expectations, expectation);
	}
	return g_steal_pointer(&expectations);
}

bool kerf_expect_check_options(GError **error)
{
	g_autoptr(GPtrArray) expectations = parse_all(error);

	return expectations != NULL;
}

int kerf_expect_show(KerfProfile *profile, FILE *stream, GError **error)
{
	g_autoptr(GPtrArray) expectations = parse_all(error);
	g_autoptr(GPtrArray) unmet = NULL;

	if (!expectations || (texts && !kerf_curves_require(profile, "--expect", error)))
		return KERF_EXIT_ERROR;
	unmet = texts ? kerf_expectations_check(expectations, profile) : g_ptr_array_new();
	if (!kerf_result_show(profile, stream, error))
		return KERF_EXIT_ERROR;
	for (guint i = 0; i < unmet->len; i++)
		kerf_print_warning("%s", (const char *)unmet->pdata[i]);
	return unmet->len ? KERF_EXIT_CHECK_FAILED : KERF_EXIT_OK;
}
