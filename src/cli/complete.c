/*
 * Answers the completion scripts. They pass the words after "kerf", up to the cursor, and get a
 * line that says what belongs there:
 *
 *   words             those that follow, one a line: WORD, a tab, its description
 *   paths N           the shell's own completion, less the word's first N characters (--name=)
 *   directories N
 *   program N         the last N words are a command line of their own
 */
#include "cli/parse.h"
#include "cli/table.h"

#include <stdio.h>

static void offer(const char *typed, const char *prefix, const char *word, const char *description)
{
	g_autofree char *whole = g_strconcat(prefix, word, NULL);

	if (g_str_has_prefix(whole, typed))
		printf("%s\t%s\n", whole, description);
}

static void offer_commands(const char *typed)
{
	puts("words");
	for (const KerfCommand *const *command = kerf_commands; *command; command++) {
		if ((*command)->summary)
			offer(typed, "", (*command)->name, (*command)->summary);
	}
}

static void offer_options(const KerfCommand *command, const char *typed)
{
	g_autoptr(GPtrArray) options = kerf_command_list_options(command);

	puts("words");
	for (guint i = 0; i < options->len; i++) {
		const KerfOption *option = options->pdata[i];

		offer(typed, "--", option->name, option->help);
	}
}

/* The value starts @skip bytes into @typed. */
static void offer_values(KerfCompletion completion, const char *const *choices, const char *typed,
			 size_t skip)
{
	g_autofree char *prefix = g_strndup(typed, skip);

	switch (completion) {
	case KERF_COMPLETE_PATH:
		printf("paths %zu\n", skip);
		break;
	case KERF_COMPLETE_DIRECTORY:
		printf("directories %zu\n", skip);
		break;
	case KERF_COMPLETE_COMMAND_NAME:
		offer_commands(typed);
		break;
	case KERF_COMPLETE_NOTHING:
		puts("words");
		for (; choices && *choices; choices++)
			offer(typed, prefix, *choices, "");
		break;
	}
}

static void complete_arguments(const KerfCommand *command, char **words)
{
	const char *typed = words[g_strv_length(words) - 1];
	const KerfOperands *operands = &command->operands;
	KerfScanner scanner = { .command = command, .next = words };
	KerfWord word;

	do
		word = kerf_scanner_next(&scanner);
	while (*scanner.next && word.kind != KERF_WORD_PROGRAM);

	bool on_last_word = !scanner.next[0] || !scanner.next[1];
	bool only_dashes = word.kind == KERF_WORD_END ||
			   (g_str_equal(typed, "-") && on_last_word && !scanner.options_ended);

	if (word.option && word.value)
		offer_values(word.option->completion, word.option->choices, typed,
			     strlen(typed) - strlen(word.value));
	else if (word.kind == KERF_WORD_OPTION || only_dashes)
		offer_options(command, typed);
	else if (word.kind == KERF_WORD_PROGRAM)
		printf("program %u\n", g_strv_length(scanner.next));
	else if (scanner.operand_count <= operands->maximum)
		offer_values(operands->completion,
			     scanner.operand_count == 1 ? operands->choices : NULL, typed, 0);
	else
		offer_options(command, typed);
}

static int run(const KerfArguments *arguments, G_GNUC_UNUSED GError **error)
{
	char **words = arguments->program;
	const KerfCommand *command = kerf_commands_find(words[0], NULL);

	if (!words[1]) {
		offer_commands(words[0]);
		if (words[0][0] == '-') {
			offer(words[0], "--", "help", "List the commands");
			offer(words[0], "--", "version", "Show Kerf's version");
		}
	} else if (command) {
		complete_arguments(command, words + 1);
	}
	return KERF_EXIT_OK;
}

const KerfCommand kerf_command_complete = {
	.name = "__complete",
	.usage = "-- WORD...",
	.description = "Tells a completion script what the last WORD may become.",
	.runs_program = true,
	.run = run,
};
