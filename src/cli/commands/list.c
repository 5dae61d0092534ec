#include "cli/command.h"
#include "cli/groups/debug_files.h"
#include "cli/groups/result.h"
#include "target/plan/listing.h"

static int run(const KerfArguments *arguments, GError **error)
{
	g_autoptr(KerfProfile) profile = NULL;

	if (kerf_result_check_options(NULL, error))
		profile = kerf_listing_make(arguments->operands[0], arguments->operands[1],
					    kerf_debug_files_get_directories(), error);
	return profile && kerf_result_show(profile, stdout, error) ? KERF_EXIT_OK : KERF_EXIT_ERROR;
}

const KerfCommand kerf_command_list = {
	.name = "list",
	.summary = "Show which functions of a binary can be traced",
	.usage = "[OPTION...] BINARY [SITE]",
	.description =
		"Lists the functions of a program or library, or those that SITE matches. "
		"Those that cannot be hooked come first, each with the reason. It runs nothing.",
	.groups = KERF_GROUPS(&kerf_result_file_options, &kerf_result_options,
			      &kerf_debug_file_options),
	.examples = KERF_EXAMPLES({ "kerf list ./app --all", "See every function." },
				  { "kerf list ./app 'parse*'", "See what a site matches." }),
	.operands = { "BINARY", 1, 2, .completion = KERF_COMPLETE_PATH },
	.run = run,
};
