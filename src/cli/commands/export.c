#include "exchange/export.h"

#include "base/error.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/heap.h"
#include "cli/groups/reading.h"
#include "cli/groups/result.h"
#include "cli/groups/selection.h"
#include "exchange/destination.h"
#include "query/dump.h"

static KerfExportOptions chosen = { .recognises_sqlite = kerf_sqlite_recognise,
				    .write_sqlite = kerf_sqlite_write };
static bool has_format;

static const KerfOption options[] = {
	{ "to", NULL, "The format to write", KERF_CHOICE(&chosen.format, kerf_export_formats),
	  .given = &has_format },
	{ "output", "FILE", "Write it to FILE, or to stdout if that is -",
	  KERF_PATH(&chosen.output), .letter = 'o' },
	{ "weight", "MEASURE",
	  "What stacks count, or in a format that holds all, which is shown first: "
	  "samples, cpu_ns, calls, self_ns, allocations, allocated_bytes, peak_bytes, leaked_bytes "
	  "or temporary_allocations",
	  KERF_CHOICE(&chosen.measure, kerf_measure_names), .given = &chosen.has_measure },
	{ "min-duration", "T",
	  "In a timeline, only the calls and transactions that took T or longer",
	  KERF_DURATION(&chosen.min_ns) },
	{ NULL },
};
static const KerfOptionGroup group = { "Output", options };

static bool export(const char *path, GError **error)
{
	g_autoptr(KerfProfile) blank = kerf_profile_new("export");
	g_autoptr(KerfProfile) result = NULL;
	g_autofree char *formats = g_strjoinv("|", (char **)kerf_export_formats);

	if (!has_format || !chosen.output)
		return kerf_fail(error, "missing %s" KERF_FIX "kerf export PATH --to %s -o FILE",
				 has_format ? "-o" : "--to", formats);
	if (!kerf_result_check_options(blank, error) ||
	    !kerf_selection_get_options(&chosen.selection, &chosen.reading, error))
		return false;
	result = kerf_export(path, &chosen, error);
	return result &&
	       kerf_result_show(result, kerf_destination_get_report_stream(chosen.output), error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	return export(arguments->operands[0], error) ? KERF_EXIT_OK : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_export = {
	.name = "export",
	.summary = "Write a result in another tool's format",
	.usage = "[OPTION...] PATH --to FORMAT -o FILE",
	.description =
		"PATH is a recording, a saved profile or anything else that kerf report reads. "
		"FILE appears whole or not at all, and replaces only a file of its format.\n\n"
		"chrome is a timeline for Perfetto: threads, calls, probes, transactions and "
		"imported "
		"events. pprof, speedscope and folded hold stacks: of CPU samples, of traced calls "
		"and of allocations. coz, omnitrace and rocprofsys hold causal experiments. "
		"sqlite is a database of the tables that kerf query sees.",
	.groups = KERF_GROUPS(&group, &kerf_selection_options, &kerf_heap_wrapper_options,
			      &kerf_heap_exclusion_options, &kerf_reading_options,
			      &kerf_result_options, &kerf_debug_file_options),
	.examples = KERF_EXAMPLES(
		{ "kerf export run.kerf --to chrome --min-duration 10us -o trace.json",
		  "See the longer calls in Perfetto." },
		{ "kerf export run.kerf --to pprof -o run.pb.gz", "Make a file for pprof." },
		{ "kerf export heap.kerf --to folded --weight leaked_bytes -o leaks.folded",
		  "Get the input for a flame graph of leaks." },
		{ "kerf export causal.kerf --to coz -o profile.coz",
		  "See Kerf's experiments in Coz's viewer." },
		{ "kerf export profile.coz --to omnitrace -o experiments.json",
		  "Turn one tool's profile into another's." }),
	.operands = { "PATH", 1, 1, .completion = KERF_COMPLETE_PATH },
	.run = run,
};
