#include "exchange/import.h"
#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/reading.h"
#include "cli/groups/result.h"

static KerfImportOptions chosen = { .output = KERF_DEFAULT_RECORDING };

static const KerfOption options[] = {
	{ "output", "DIR",
	  "Write the recording to DIR (default: " KERF_DEFAULT_RECORDING
	  "); one that is there becomes DIR.old",
	  KERF_PATH(&chosen.output), .letter = 'o' },
	{ NULL },
};
static const KerfOptionGroup group = { "Output", options };

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) blank = kerf_profile_new("import");
	g_autoptr(KerfProfile) profile = NULL;

	chosen.debug_dirs = kerf_debug_files_get_directories();
	if (kerf_reading_get_options(&chosen.reading, error) &&
	    kerf_result_check_options(blank, error))
		profile = kerf_import(arguments->operands, &chosen, error);
	return profile && kerf_result_show(profile, stdout, error) ? KERF_EXIT_OK : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_import = {
	.name = "import",
	.summary = "Make a recording of CTF traces and event logs",
	.usage = "[OPTION...] PATH...",
	.description =
		"Merges its inputs by time into one recording, whose ctf folder is one CTF trace. "
		"A PATH is a directory with CTF 1.8 traces in or below it, such as LTTng's or "
		"barectf's; an event log; or a recording.\n\n"
		"An event log is CSV or JSON lines with the columns time, name and optionally "
		"stream. Other columns become fields, and rows are sorted by time.\n\n"
		"kerf report also reads all of these as they are.",
	.groups = KERF_GROUPS(&kerf_reading_options, &group, &kerf_result_options,
			      &kerf_debug_file_options),
	.examples = KERF_EXAMPLES(
		{ "kerf import ~/lttng-traces/session -o session.kerf",
		  "Keep an LTTng trace with its functions' names." },
		{ "kerf import events.csv --time-unit us -o events.kerf", "Turn a log into CTF." },
		{ "kerf import run.kerf requests.jsonl --clock-offset -1.5ms -o both.kerf",
		  "Line a log up with a recording." }),
	.operands = { "PATH", 1, KERF_UNLIMITED, .completion = KERF_COMPLETE_PATH },
	.run = run,
};
