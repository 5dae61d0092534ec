#include "base/system/words.h"

#include <stdbool.h>

#include "base/error.h"

#define BLANKS " \t\n"

static bool has_special_character(const char *text)
{
	char quote = 0;

	for (const char *at = text; *at; at++) {
		bool starts_word = at == text || strchr(BLANKS, at[-1]);

		if (*at == '\\' && quote != '\'' && at[1])
			at++;
		else if (quote ? *at == quote : *at == '\'' || *at == '"')
			quote = quote ? 0 : *at;
		else if (quote != '\'' && strchr("$`", *at))
			return true;
		else if (!quote && strchr(starts_word ? "|&;<>()*?[\n#~" : "|&;<>()*?[\n", *at))
			return true;
	}
	return false;
}

static bool is_for_shell(const char *first_word)
{
	static const char *const built_in[] = { "!",      ".",     ":",      "cd",    "command",
						"eval",   "exec",  "exit",   "read",  "set",
						"export", "trap",  "ulimit", "umask", "type",
						"wait",   "unset", NULL };
	size_t name = strspn(first_word, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");

	return (name && first_word[name] == '=') || g_strv_contains(built_in, first_word);
}

GStrv kerf_words_split(const char *command, GError **error)
{
	char *by_shell[] = { "/bin/sh", "-c", (char *)command, NULL };
	g_auto(GStrv) words = NULL;

	if (!command[strspn(command, BLANKS)]) {
		(void)kerf_fail(error, "the command is empty" KERF_FIX "name a program to run");
		return NULL;
	}
	if (has_special_character(command))
		return g_strdupv(by_shell);
	if (!g_shell_parse_argv(command, NULL, &words, NULL)) {
		(void)kerf_fail(error,
				"cannot split the command: %s" KERF_CAUSE
				"it ends within quotes, or with a backslash" KERF_FIX
				"write it as you would in a shell",
				command);
		return NULL;
	}
	return is_for_shell(words[0]) ? g_strdupv(by_shell) : g_steal_pointer(&words);
}
