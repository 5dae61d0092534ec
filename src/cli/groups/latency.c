#include "cli/groups/latency.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"

#define MAX_SLOWEST 10000

static KerfLatencyOptions chosen;
static const char *tail, *category, *slower_than, *faster_than;

static const KerfOption options[] = {
	{ "tail", "PCT", "Explain the transactions above this percentile (default: 99)",
	  KERF_STRING(&tail) },
	{ "slowest", "N", "Show the N slowest of each name, with their timelines",
	  KERF_INTEGER(&chosen.slowest, 1, MAX_SLOWEST) },
	{ "txn", "GLOB", "Only the transactions with this name", KERF_STRING(&chosen.name) },
	{ "route", "GLOB", "Only those that took this route, such as '* > retry > *'",
	  KERF_STRING(&chosen.route) },
	{ "category", "N", "Only those of this category", KERF_STRING(&category) },
	{ "slower-than", "T", "Only those that took T or longer", KERF_STRING(&slower_than) },
	{ "faster-than", "T", "Only those that took T at most", KERF_STRING(&faster_than) },
	{ "category-by", "NAME",
	  "Take the category from this probe's value, or this traced function's argument",
	  KERF_STRING(&chosen.category_by) },
	{ "conflate", "POINTS",
	  "Fold each route that passes these points (a,b,c) into one that has only those; by "
	  "default, into any shorter route that it contains",
	  KERF_STRING(&chosen.conflate), .implied = "" },
	{ NULL },
};

const KerfOptionGroup kerf_latency_options = { "Transactions", options };

static bool parse_tail(GError **error)
{
	char *end;

	chosen.tail_pct = g_ascii_strtod(tail + (*tail == 'p'), &end);
	if ((!*end || g_str_equal(end, "%")) && chosen.tail_pct > 0 && chosen.tail_pct < 100)
		return true;
	return kerf_fail(error,
			 "--tail: \"%s\" is not a percentile between 0 and 100" KERF_FIX
			 "for the slowest 0.1%%, give 99.9",
			 tail);
}

static bool parse_category(GError **error)
{
	bool is_hex = g_str_has_prefix(category, "0x");

	chosen.has_category = true;
	return g_ascii_string_to_signed(category, 10, G_MININT64, 0, (gint64 *)&chosen.category,
					NULL) ||
	       g_ascii_string_to_unsigned(category + (is_hex ? 2 : 0), is_hex ? 16 : 10, 0,
					  G_MAXUINT64, &chosen.category, NULL) ||
	       kerf_fail(error,
			 "--category: \"%s\" is not a whole number" KERF_FIX
			 "give one from the table transactions" KERF_OR
			 "to make a probe's value the category, use --category-by",
			 category);
}

bool kerf_latency_get_options(KerfLatencyOptions *result, GError **error)
{
	if ((tail && !parse_tail(error)) || (category && !parse_category(error)) ||
	    (slower_than && !kerf_parse_duration(slower_than, &chosen.min_ns, error)) ||
	    (faster_than && !kerf_parse_duration(faster_than, &chosen.max_ns, error)))
		return false;
	if (faster_than && chosen.max_ns < MAX(chosen.min_ns, 1))
		return kerf_fail(error, "no duration is within that range" KERF_FIX
					"give a --faster-than that is above --slower-than, and 0");
	*result = chosen;
	if (chosen.category_by && g_str_has_prefix(chosen.category_by, "probe:"))
		result->category_by += strlen("probe:");
	return true;
}

char *kerf_latency_repeat_options(void)
{
	GString *line = g_string_new(NULL);

	for (const KerfOption *option = options; option->name; option++) {
		const char *value = option->type == KERF_OPTION_STRING ? *option->to.string : NULL;
		g_autofree char *quoted = value && *value ? kerf_text_quote(value) : NULL;

		if (value)
			g_string_append_printf(line, " --%s%s%s", option->name, quoted ? "=" : "",
					       quoted ?: "");
	}
	return g_string_free(line, FALSE);
}
