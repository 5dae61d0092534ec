#include "exchange/import.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/reading.h"
#include "cli/groups/result.h"
#include "exchange/causal/files.h"
#include "exchange/destination.h"
#include "exchange/load.h"
#include "exchange/stacks/folded.h"
#include "exchange/table/files.h"

#define DEFAULT_CAUSAL "causal.json"
#define DEFAULT_PROFILE "profile.json"

static KerfImportOptions chosen;

static const KerfOption options[] = {
	{ "output", "OUT",
	  "Write the recording to OUT (default: " KERF_DEFAULT_RECORDING
	  "); one that is there becomes OUT.old. Causal experiments go to a file "
	  "(default: " DEFAULT_CAUSAL "), as do tables (default: " DEFAULT_PROFILE ")",
	  KERF_PATH(&chosen.output), .letter = 'o' },
	{ NULL },
};
static const KerfOptionGroup group = { "Output", options };

static bool import_profile(const char *const *paths, const char *output, const char *table,
			   GError **error)
{
	FILE *stream = kerf_destination_get_report_stream(output);
	g_autofree char *quoted = kerf_text_quote(output);
	g_autoptr(KerfProfile) profile =
		kerf_load(paths, &chosen.reading, &(KerfReportOptions){ 0 }, error);

	if (!profile || !kerf_result_check_options(profile, error) ||
	    !kerf_destination_save_profile(profile, output, error))
		return false;
	if (stream == stdout && profile->tables->len)
		kerf_profile_set_next(
			profile, "kerf report %s%s --table %s", *output == '-' ? "./" : "", quoted,
			table ?: kerf_table_get_schema(profile->tables->pdata[0])->name);
	return kerf_result_show(profile, stream, error);
}

static bool import(const char *const *paths, GError **error)
{
	g_autoptr(KerfProfile) blank = kerf_profile_new("import");
	g_autoptr(KerfProfile) profile = NULL;

	if (!kerf_reading_get_options(&chosen.reading, error))
		return false;
	if (kerf_causal_files_are_among(paths, &chosen.reading))
		return import_profile(paths, chosen.output ?: DEFAULT_CAUSAL, "curves", error);
	if (kerf_folded_files_are_among(paths, &chosen.reading))
		return import_profile(paths, chosen.output ?: DEFAULT_PROFILE, "stacks", error);
	if (kerf_table_files_are_among(paths, &chosen.reading))
		return import_profile(paths, chosen.output ?: DEFAULT_PROFILE, NULL, error);
	chosen.output = chosen.output ?: KERF_DEFAULT_RECORDING;
	chosen.debug_dirs = kerf_debug_files_get_directories();
	if (kerf_result_check_options(blank, error))
		profile = kerf_import(paths, &chosen, error);
	return profile && kerf_result_show(profile, stdout, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	return import(arguments->operands, error) ? KERF_EXIT_OK : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_import = {
	.name = "import",
	.summary = "Take in CTF traces, event logs and other tools' profiles",
	.usage = "[OPTION...] PATH...",
	.description =
		"Merges its inputs by time into one recording, whose ctf folder is one CTF trace. "
		"A PATH is a directory with CTF 1.8 traces in or below it, such as LTTng's or "
		"barectf's; an event log; or a recording.\n\n"
		"An event log is CSV or JSON lines with the columns time, name and optionally "
		"stream. Other columns become fields, and rows are sorted by time.\n\n"
		"Causal profiles of Coz and Omnitrace, and those that Kerf saved, are pooled into "
		"one profile instead, which is written as JSON. So are Perun's .perf files, which "
		"give the tables resources, models and totals, and with --as table any CSV.\n\n"
		"The JSON of hyperfine and Google Benchmark gives runs, results and their "
		"medians. Folded stacks give functions and stacks.\n\n"
		"kerf report also reads all of these as they are.",
	.groups = KERF_GROUPS(&kerf_reading_options, &group, &kerf_result_options,
			      &kerf_debug_file_options),
	.examples = KERF_EXAMPLES(
		{ "kerf import ~/lttng-traces/session -o session.kerf",
		  "Keep an LTTng trace with its functions' names." },
		{ "kerf import events.csv --time-unit us -o events.kerf", "Turn a log into CTF." },
		{ "kerf import run.kerf requests.jsonl --clock-offset -1.5ms -o both.kerf",
		  "Line a log up with a recording." },
		{ "kerf import monday.coz tuesday.coz -o both.json", "Pool two profiles of Coz." },
		{ "kerf import memory.perf --format csv", "Flatten one of Perun's profiles." }),
	.operands = { "PATH", 1, KERF_UNLIMITED, .completion = KERF_COMPLETE_PATH },
	.run = run,
};
