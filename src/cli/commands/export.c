#include "exchange/export.h"

#include "base/error.h"
#include "cli/command.h"
#include "cli/groups/result.h"
#include "exchange/destination.h"

static struct {
	int format;
	bool has_format;
	const char *output;
} chosen;

static const KerfOption options[] = {
	{ "to", NULL, "The format to write", KERF_CHOICE(&chosen.format, kerf_export_formats),
	  .given = &chosen.has_format },
	{ "output", "FILE", "Write it to FILE, or to stdout if that is -",
	  KERF_PATH(&chosen.output), .letter = 'o' },
	{ NULL },
};
static const KerfOptionGroup group = { "Output", options };

static bool export(const char *path, GError **error)
{
	g_autoptr(KerfProfile) blank = kerf_profile_new("export");
	g_autoptr(KerfProfile) result = NULL;
	g_autofree char *formats = g_strjoinv("|", (char **)kerf_export_formats);

	if (!chosen.has_format || !chosen.output)
		return kerf_fail(error, "missing %s" KERF_FIX "kerf export PATH --to %s -o FILE",
				 chosen.has_format ? "-o" : "--to", formats);
	if (!kerf_result_check_options(blank, error))
		return false;
	result = kerf_export(path, chosen.format, chosen.output, error);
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
		"The formats hold causal experiments, for the viewers of Coz, of Omnitrace and "
		"of its successor, rocprofiler-systems.",
	.groups = KERF_GROUPS(&group, &kerf_result_options),
	.examples = KERF_EXAMPLES({ "kerf export causal.kerf --to coz -o profile.coz",
				    "See Kerf's experiments in Coz's viewer." },
				  { "kerf export profile.coz --to omnitrace -o experiments.json",
				    "Turn one tool's profile into another's." }),
	.operands = { "PATH", 1, 1, .completion = KERF_COMPLETE_PATH },
	.run = run,
};
