#include "cli/command.h"

#include "base/error.h"

const KerfOption kerf_help_option = { "help", NULL, "Show this help", .letter = 'h' };

GPtrArray *kerf_command_list_options(const KerfCommand *command)
{
	GPtrArray *options = g_ptr_array_new();

	for (const KerfOptionGroup *const *group = command->groups; group && *group; group++) {
		for (const KerfOption *option = (*group)->options; option->name; option++)
			g_ptr_array_add(options, (gpointer)option);
	}
	g_ptr_array_add(options, (gpointer)&kerf_help_option);
	return options;
}

int kerf_command_get_failure_status(const KerfCommand *command, const GError *error)
{
	if (command->failure_status != KERF_EXIT_WRAPPER_ERROR)
		return command->failure_status ? command->failure_status : KERF_EXIT_ERROR;
	if (g_error_matches(error, KERF_ERROR, KERF_ERROR_PROGRAM_MISSING))
		return KERF_EXIT_PROGRAM_MISSING;
	if (g_error_matches(error, KERF_ERROR, KERF_ERROR_PROGRAM_NOT_RUNNABLE))
		return KERF_EXIT_PROGRAM_NOT_RUNNABLE;
	return KERF_EXIT_WRAPPER_ERROR;
}

const char *kerf_command_describe_statuses(const KerfCommand *command)
{
	if (command->failure_status == KERF_EXIT_WRAPPER_ERROR)
		return "The program's own status, or 128+N if signal N ended it; 127 if it was not "
		       "found, 126 if it could not be run, and 125 if Kerf itself failed.";
	if (command->has_check)
		return "0 on success, 1 if the check failed, and 2 after an error.";
	return "0 on success and 2 after an error.";
}
