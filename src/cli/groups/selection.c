#include "cli/groups/selection.h"

#include "base/error.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/heap.h"
#include "cli/groups/latency.h"
#include "cli/groups/reading.h"

static KerfReportOptions chosen;
static bool has_until;

static const KerfOption options[] = {
	{ "thread", "GLOB", "Only the threads with this name or id", KERF_STRING(&chosen.thread) },
	{ "since", "T", "Only what began T or more after the program or the trace started",
	  KERF_DURATION(&chosen.since_ns) },
	{ "until", "T", "Only what began before T", KERF_DURATION(&chosen.until_ns),
	  .given = &has_until },
	{ "salvage", NULL, "Report on the intact part of a damaged recording or trace",
	  KERF_FLAG(&chosen.salvages) },
	{ NULL },
};

const KerfOptionGroup kerf_selection_options = { "Selection", options };

bool kerf_selection_get_options(KerfReportOptions *report, KerfInputOptions *reading,
				GError **error)
{
	if (has_until && chosen.until_ns <= chosen.since_ns)
		return kerf_fail(error, "the time range is empty" KERF_FIX
					"give an --until that is later than --since");
	report->thread = chosen.thread;
	report->since_ns = chosen.since_ns;
	report->until_ns = chosen.until_ns;
	report->salvages = chosen.salvages;
	report->heap = kerf_heap_get_options();
	report->debug_dirs = kerf_debug_files_get_directories();
	return kerf_reading_get_options(reading, error) &&
	       kerf_latency_get_options(&report->latency, error);
}

char *kerf_selection_repeat_options(void)
{
	g_autofree char *for_reading = kerf_reading_repeat_options();
	g_autofree char *for_latency = kerf_latency_repeat_options();
	g_autofree char *for_heap = kerf_heap_repeat_options();

	return g_strconcat(for_reading, for_latency, for_heap, NULL);
}
