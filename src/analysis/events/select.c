#include "analysis/events/select.h"

#include "base/error.h"

bool kerf_select_thread(const KerfReportOptions *options, const uint64_t *tid, const char *name)
{
	char id[KERF_VALUE_TEXT_SIZE];

	return !options->thread || (name && g_pattern_match_simple(options->thread, name)) ||
	       (tid &&
		g_pattern_match_simple(options->thread, kerf_value_to_text(kerf_uint(*tid), id)));
}

bool kerf_select_check_clock(const KerfReportOptions *options, const KerfLayout *layout,
			     GError **error)
{
	return layout->has_clock || (!options->since_ns && !options->until_ns) ||
	       kerf_fail(error,
			 "cannot select a time range of %s" KERF_CAUSE
			 "its events have no time" KERF_FIX "leave out --since and --until",
			 layout->source->path);
}
