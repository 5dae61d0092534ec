#include "cli/help.h"

#include "cli/table.h"

#include <stdio.h>

enum {
	PAGE_WIDTH = 80,
	COMMAND_COLUMN = 14,
	OPTION_COLUMN = 26,
};

/* Prints @text and a newline, from @margin, where the cursor stands, to the page's edge. */
static void print_filled(const char *text, int margin)
{
	g_auto(GStrv) words = g_strsplit_set(text, " \n", -1);
	int column = margin;

	for (char **word = words; *word; word++) {
		if (!**word)
			continue;
		if (column > margin && column + 1 + g_utf8_strlen(*word, -1) > PAGE_WIDTH) {
			printf("\n%*s", margin, "");
			column = margin;
		}
		column += printf("%s%s", column > margin ? " " : "", *word);
	}
	putchar('\n');
}

static void print_entry(const char *term, const char *text, int margin)
{
	int column = printf("  %s", term);

	if (column + 2 > margin) {
		putchar('\n');
		column = 0;
	}
	printf("%*s", margin - column, "");
	print_filled(text, margin);
}

static void print_description(const char *description)
{
	g_auto(GStrv) paragraphs = g_strsplit(description, "\n\n", -1);

	for (char **paragraph = paragraphs; *paragraph; paragraph++) {
		putchar('\n');
		if (**paragraph == ' ')
			puts(g_strchomp(*paragraph));
		else
			print_filled(*paragraph, 0);
	}
}

static void print_options(const KerfOptionGroup *const *groups)
{
	const char *title = NULL;

	for (; groups && *groups; groups++) {
		if (g_strcmp0(title, (*groups)->title) != 0)
			printf("\n%s:\n", (*groups)->title);
		title = (*groups)->title;
		for (const KerfOption *option = (*groups)->options; option->name; option++) {
			g_autofree char *synopsis = kerf_option_format_synopsis(option);
			g_autofree char *help = kerf_option_format_help(option);

			print_entry(synopsis, help, OPTION_COLUMN);
		}
	}
}

void kerf_help_print_overview(void)
{
	puts("Usage: kerf COMMAND [ARGUMENT...]\n       kerf --help | --version");
	print_description(KERF_DESCRIPTION);
	puts("\nCommands:");
	for (const KerfCommand *const *command = kerf_commands; *command; command++) {
		if ((*command)->summary)
			print_entry((*command)->name, (*command)->summary, COMMAND_COLUMN);
	}
	puts("\nkerf COMMAND --help gives a command's options and examples.");
}

void kerf_help_print_command(const KerfCommand *command)
{
	g_auto(GStrv) forms = g_strsplit(command->usage, "\n", -1);

	for (char **form = forms; *form; form++)
		printf("%-6s kerf %s %s\n", form == forms ? "Usage:" : "", command->name, *form);
	print_description(command->description);
	print_options(command->groups);
	if (command->examples)
		puts("\nExamples:");
	for (const KerfExample *example = command->examples; example && example->command; example++)
		print_entry(example->command, example->purpose, 6);
}

static int run(const KerfArguments *arguments, GError **error)
{
	if (!arguments->operand_count) {
		kerf_help_print_overview();
		return KERF_EXIT_OK;
	}

	const KerfCommand *command = kerf_commands_find(arguments->operands[0], error);

	if (!command)
		return KERF_EXIT_ERROR;
	kerf_help_print_command(command);
	return KERF_EXIT_OK;
}

const KerfCommand kerf_command_help = {
	.name = "help",
	.summary = "Show a command's options and examples",
	.usage = "[COMMAND]",
	.description = "Shows how to use COMMAND, or lists the commands.",
	.examples = KERF_EXAMPLES({ "kerf help doctor", "The same as kerf doctor --help." }),
	.operands = { "COMMAND", 0, 1, .completion = KERF_COMPLETE_COMMAND_NAME },
	.run = run,
};
