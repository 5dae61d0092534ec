/*
 * Nothing here may touch signals, the environment, the locale or descriptors: a program that a
 * command runs must inherit the user's own.
 */
#include "base/error.h"
#include "cli/groups/ranks.h"
#include "cli/groups/result.h"
#include "cli/help.h"
#include "cli/message.h"
#include "cli/parse.h"
#include "cli/table.h"

#include <errno.h>
#include <stdio.h>

static int run_command(const KerfCommand *command, char **words, GError **error)
{
	KerfArguments arguments;
	bool wants_help;
	bool parsed = kerf_parse(command, words, &arguments, &wants_help, error);
	g_autofree char *name = g_strconcat("kerf ", command->name, NULL);
	int status = KERF_EXIT_OK;

	if (parsed && wants_help)
		kerf_help_print_command(command);
	else if (parsed && (!command->refuses_ranks || kerf_rank_check_is_alone(name, error)))
		status = command->run(&arguments, error);
	if (command->has_check && status == KERF_EXIT_CHECK_FAILED)
		kerf_result_note_failed_check();
	g_free(arguments.operands);
	return status;
}

static bool flush_results(GError **error)
{
	if (fflush(stdout) == 0 && !ferror(stdout))
		return true;
	return kerf_fail(error,
			 "cannot write to standard output" KERF_CAUSE "%s" KERF_FIX
			 "send it to a place with room, or name a file with -o",
			 g_strerror(errno));
}

int main(int argc, char **argv)
{
	g_autoptr(GError) error = NULL;
	const char *first = argc > 1 ? argv[1] : "--help";
	const KerfCommand *command = NULL;
	int status = KERF_EXIT_OK;

	if (g_str_equal(first, "--help") || g_str_equal(first, "-h"))
		kerf_help_print_overview();
	else if (g_str_equal(first, "--version"))
		puts("kerf " KERF_VERSION);
	else if ((command = kerf_commands_find(first, &error)))
		status = run_command(command, argv + 2, &error);

	if (!error && flush_results(&error))
		return status;
	kerf_print_error(error);
	return command ? kerf_command_get_failure_status(command, error) : KERF_EXIT_ERROR;
}
