/* The shells' side of completion. The scripts know no command: they ask complete.c. */
#include "cli/command.h"

#include <stdio.h>

/* The files in shell/, as string literals that the build writes. */
static const char bash_script[] =
#include "kerf.bash.inc"
	;
static const char zsh_script[] =
#include "kerf.zsh.inc"
	;

static const char *const shells[] = { "bash", "zsh", NULL };

static int run(const KerfArguments *arguments, G_GNUC_UNUSED GError **error)
{
	fputs(g_str_equal(arguments->operands[0], "bash") ? bash_script : zsh_script, stdout);
	return KERF_EXIT_OK;
}

const KerfCommand kerf_command_completion = {
	.name = "completion",
	.summary = "Print the tab completion script for bash or zsh",
	.usage = "bash|zsh",
	.description = "Prints a script that completes Kerf's commands, options and their values. "
		       "Installing Kerf puts both scripts in place, so you need this only when "
		       "your shell does not look under Kerf's prefix.",
	.examples =
		KERF_EXAMPLES({ "source <(kerf completion bash)", "In ~/.bashrc." },
			      { "source <(kerf completion zsh)", "In ~/.zshrc, after compinit." }),
	.operands = { "shell", 1, 1, .choices = shells },
	.run = run,
};
