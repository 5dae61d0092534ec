#include "cli/groups/reading.h"

#include "base/error.h"
#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "exchange/log/scalar.h"

enum {
	AS_EVENTS,
	AS_TABLE,
	AS_FOLDED
};

static const char *const kinds[] = { "events", "table", "folded", NULL };
static const char *const unit_names[] = { "ns", "us", "ms", "s", NULL };
static const uint64_t units_ns[] = { 1, 1000, KERF_NS_PER_MS, KERF_NS_PER_SECOND };

static struct {
	int kind, unit;
	bool has_kind, has_unit;
	const char *offset;
} chosen;

static const KerfOption options[] = {
	{ "as", NULL,
	  "Read files as event logs, plain CSV or folded stacks, whatever their names and first "
	  "lines",
	  KERF_CHOICE(&chosen.kind, kinds), .given = &chosen.has_kind },
	{ "time-unit", NULL, "What the times in an event log count (default: ns)",
	  KERF_CHOICE(&chosen.unit, unit_names), .given = &chosen.has_unit },
	{ "clock-offset", "T",
	  "Add T, which may be negative, to the times of event logs, or if there are none, of CTF "
	  "traces",
	  KERF_STRING(&chosen.offset) },
	{ NULL },
};

const KerfOptionGroup kerf_reading_options = { "Logs and traces", options };

static bool parse_offset(const char *text, int64_t *ns, GError **error)
{
	uint64_t size;

	if (!kerf_parse_duration(text + (*text == '-' || *text == '+'), &size, error)) {
		g_prefix_error(error, "--clock-offset: ");
		return false;
	}
	if (size > KERF_MAX_TIME_NS)
		return kerf_fail(error,
				 "--clock-offset %s is more than 146 years" KERF_FIX
				 "a plain number is seconds; add its unit, such as ns",
				 text);
	*ns = *text == '-' ? -(int64_t)size : (int64_t)size;
	return true;
}

bool kerf_reading_get_options(KerfInputOptions *reading, GError **error)
{
	*reading = (KerfInputOptions){ .tables = chosen.kind == AS_TABLE ? KERF_TABLES_ALWAYS
									 : KERF_TABLES_NEVER,
				       .as_events = chosen.has_kind && chosen.kind == AS_EVENTS,
				       .as_folded = chosen.kind == AS_FOLDED,
				       .unit_ns = chosen.has_unit ? units_ns[chosen.unit] : 0 };
	return !chosen.offset || parse_offset(chosen.offset, &reading->offset_ns, error);
}

char *kerf_reading_repeat_options(void)
{
	g_autofree char *offset = chosen.offset ? kerf_text_quote(chosen.offset) : NULL;
	GString *words = g_string_new(NULL);

	if (chosen.has_kind)
		g_string_append_printf(words, " --as %s", kinds[chosen.kind]);
	if (chosen.has_unit)
		g_string_append_printf(words, " --time-unit %s", unit_names[chosen.unit]);
	if (offset)
		g_string_append_printf(words, " --clock-offset=%s", offset);
	return g_string_free(words, FALSE);
}
