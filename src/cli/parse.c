#include "cli/parse.h"

#include "base/error.h"
#include "base/nearest.h"

/* Fills in the option that @word spells, and a value within it: --name=VALUE or -xVALUE. */
static void look_up_option(const KerfCommand *command, KerfWord *word)
{
	g_autoptr(GPtrArray) options = kerf_command_list_options(command);
	bool is_long = word->text[1] == '-';
	const char *rest = word->text + 2;
	g_autofree char *name = g_strndup(rest, strcspn(rest, "="));

	for (guint i = 0; i < options->len && !word->option; i++) {
		const KerfOption *option = options->pdata[i];

		if (is_long ? g_str_equal(option->name, name) : option->letter == word->text[1])
			word->option = option;
	}
	if (is_long)
		rest += strlen(name);
	if (*rest)
		word->value = *rest == '=' ? rest + 1 : rest;
}

KerfWord kerf_scanner_next(KerfScanner *scanner)
{
	const KerfCommand *command = scanner->command;

	if (!scanner->options_ended && g_strcmp0(*scanner->next, "--") == 0) {
		scanner->options_ended = true;
		scanner->next++;
	}

	KerfWord word = { .kind = KERF_WORD_END, .text = *scanner->next };

	if (!word.text)
		return word;
	if (!scanner->options_ended && word.text[0] == '-' && word.text[1]) {
		word.kind = KERF_WORD_OPTION;
		scanner->next++;
		look_up_option(command, &word);
		if (word.option && !word.value && kerf_option_needs_value(word.option) &&
		    *scanner->next && !g_str_equal(*scanner->next, "--"))
			word.value = *scanner->next++;
	} else if (command->runs_program && (scanner->options_ended ||
					     scanner->operand_count == command->operands.maximum)) {
		word.kind = KERF_WORD_PROGRAM;
	} else {
		word.kind = KERF_WORD_OPERAND;
		scanner->next++;
		scanner->operand_count++;
	}
	return word;
}

static bool reject_unknown_option(const KerfCommand *command, const char *text, GError **error)
{
	g_autoptr(GPtrArray) options = kerf_command_list_options(command);
	g_autofree char *spelt = g_strndup(text, strcspn(text, "="));
	KerfNearest nearest = kerf_nearest(spelt + strspn(spelt, "-"));

	for (guint i = 0; i < options->len; i++)
		kerf_nearest_consider(&nearest, ((const KerfOption *)options->pdata[i])->name);
	if (nearest.best)
		return kerf_fail(error, "kerf %s has no option %s" KERF_FIX "did you mean --%s?",
				 command->name, spelt, nearest.best);
	return kerf_fail(error, "kerf %s has no option %s" KERF_FIX "kerf %s --help lists them",
			 command->name, spelt, command->name);
}

/* Fails with @problem, and the first form of the command's usage as the fix. */
static bool reject_usage(const KerfCommand *command, const char *problem, GError **error)
{
	return kerf_fail(error, "%s" KERF_FIX "kerf %s %.*s", problem, command->name,
			 (int)strcspn(command->usage, "\n"), command->usage);
}

static bool check_arguments(const KerfCommand *command, const KerfArguments *arguments,
			    GError **error)
{
	const KerfOperands *wanted = &command->operands;
	bool has_process = command->has_process && *command->has_process;
	g_autofree char *problem = NULL;

	if (arguments->operand_count < wanted->minimum)
		problem = g_strdup_printf("missing %s", wanted->name);
	else if (arguments->operand_count > wanted->maximum)
		problem = g_strdup_printf("unexpected argument \"%s\"",
					  arguments->operands[wanted->maximum]);
	else if (wanted->choices && arguments->operand_count &&
		 !g_strv_contains(wanted->choices, arguments->operands[0]))
		problem =
			g_strdup_printf("unknown %s \"%s\"", wanted->name, arguments->operands[0]);
	else if (has_process && arguments->program)
		problem = g_strdup("there is both a running process and a program to run");
	else if (command->takes_all_words && !arguments->program)
		problem = g_strdup("no arguments");
	else if (command->runs_program && !arguments->program && !has_process)
		problem = g_strdup("no program to run");
	return !problem || reject_usage(command, problem, error);
}

bool kerf_parse(const KerfCommand *command, char **words, KerfArguments *arguments,
		bool *wants_help, GError **error)
{
	KerfScanner scanner = { .command = command, .next = words };

	*arguments = (KerfArguments){ .operands = g_new0(const char *, g_strv_length(words) + 1),
				      .words = words };
	*wants_help = false;
	if (command->takes_all_words && *words && !g_str_equal(*words, "--help") &&
	    !g_str_equal(*words, "-h"))
		arguments->program = words;
	while (!arguments->program) {
		KerfWord word = kerf_scanner_next(&scanner);

		if (word.kind == KERF_WORD_END)
			break;
		if (word.kind == KERF_WORD_PROGRAM) {
			arguments->program = scanner.next;
		} else if (word.kind == KERF_WORD_OPERAND) {
			arguments->operands[arguments->operand_count++] = word.text;
		} else if (word.option == &kerf_help_option) {
			*wants_help = true;
			return true;
		} else if (!word.option) {
			return reject_unknown_option(command, word.text, error);
		} else if (!kerf_option_set(word.option, word.value, error)) {
			return false;
		}
	}
	return check_arguments(command, arguments, error);
}
