/* Man pages, from the command table. The build runs this. */
#include "cli/table.h"

/* Appends @text with roff's special characters escaped, and a newline. */
static void append_line(GString *page, const char *text)
{
	for (const char *at = text; *at; at = g_utf8_next_char(at)) {
		gunichar character = g_utf8_get_char(at);

		if (character == '.' && page->str[page->len - 1] == '\n')
			g_string_append(page, "\\&.");
		else if (character == '-')
			g_string_append(page, "\\-");
		else if (character > 0x7f || strchr("\\'`\"^~", *at))
			g_string_append_printf(page, "\\[u%04X]", character);
		else
			g_string_append_c(page, *at);
	}
	g_string_append_c(page, '\n');
}

static void append_entry(GString *page, const char *term, const char *text)
{
	g_string_append(page, ".TP\n.B ");
	append_line(page, term);
	append_line(page, text);
}

static void append_description(GString *page, const char *description)
{
	g_auto(GStrv) paragraphs = g_strsplit(description, "\n\n", -1);

	g_string_append(page, ".SH DESCRIPTION\n");
	for (char **paragraph = paragraphs; *paragraph; paragraph++) {
		bool is_verbatim = **paragraph == ' ';

		g_string_append(page, paragraph == paragraphs ? "" : ".PP\n");
		g_string_append(page, is_verbatim ? ".nf\n" : "");
		append_line(page, g_strchomp(*paragraph));
		g_string_append(page, is_verbatim ? ".fi\n" : "");
	}
}

static void append_options(GString *page, const KerfOptionGroup *const *groups)
{
	const char *title = NULL;

	g_string_append(page, ".SH OPTIONS\n");
	for (; *groups; groups++) {
		if (g_strcmp0(title, (*groups)->title) != 0) {
			g_string_append(page, ".SS ");
			append_line(page, (*groups)->title);
		}
		title = (*groups)->title;
		for (const KerfOption *option = (*groups)->options; option->name; option++) {
			g_autofree char *synopsis = kerf_option_format_synopsis(option);
			g_autofree char *help = kerf_option_format_help(option);

			append_entry(page, synopsis, help);
		}
	}
}

/* A page up to its synopsis: @program followed by each line of @usage. */
static GString *start_page(const char *program, const char *summary, const char *usage)
{
	g_autofree char *name = g_strdelimit(g_strdup(program), " ", '-');
	g_autofree char *title = g_ascii_strup(name, -1);
	g_autofree char *purpose = g_strdup_printf("%s - %s", name, summary);
	g_auto(GStrv) forms = g_strsplit(usage, "\n", -1);
	GString *page = g_string_new(NULL);

	g_string_printf(page, ".TH %s 1 \"\" \"Kerf " KERF_VERSION "\" \"Kerf Manual\"\n", title);
	g_string_append(page, ".nh\n.ad l\n.SH NAME\n");
	append_line(page, purpose);
	g_string_append(page, ".SH SYNOPSIS\n");
	for (char **form = forms; *form; form++) {
		g_string_append_printf(page, "%s.B %s\n", form == forms ? "" : ".br\n", program);
		append_line(page, *form);
	}
	return page;
}

static GString *format_overview(void)
{
	GString *page =
		start_page("kerf", KERF_SUMMARY, "COMMAND [ARGUMENT...]\n--help | --version");

	append_description(page, KERF_DESCRIPTION);
	g_string_append(page, ".SH COMMANDS\n");
	for (const KerfCommand *const *command = kerf_commands; *command; command++) {
		if (!(*command)->summary)
			continue;
		g_string_append_printf(page, ".TP\n.BR kerf\\-%s (1)\n", (*command)->name);
		append_line(page, (*command)->summary);
	}
	return page;
}

static GString *format_command(const KerfCommand *command)
{
	g_autofree char *program = g_strconcat("kerf ", command->name, NULL);
	GString *page = start_page(program, command->summary, command->usage);

	append_description(page, command->description);
	if (command->groups)
		append_options(page, command->groups);
	g_string_append(page, ".SH EXIT STATUS\n");
	append_line(page, kerf_command_describe_statuses(command));
	if (command->examples)
		g_string_append(page, ".SH EXAMPLES\n");
	for (const KerfExample *example = command->examples; example && example->command; example++)
		append_entry(page, example->command, example->purpose);
	g_string_append(page, ".SH SEE ALSO\n.BR kerf (1)\n");
	return page;
}

static bool save_page(const char *directory, const char *name, const GString *page, GError **error)
{
	g_autofree char *path = g_strdup_printf("%s/%s.1", directory, name);

	return g_file_set_contents(path, page->str, (gssize)page->len, error);
}

static int run(const KerfArguments *arguments, GError **error)
{
	const char *directory = arguments->operands[0];
	g_autoptr(GString) overview = format_overview();

	if (!save_page(directory, "kerf", overview, error))
		return KERF_EXIT_ERROR;
	for (const KerfCommand *const *command = kerf_commands; *command; command++) {
		if (!(*command)->summary)
			continue;

		g_autofree char *name = g_strconcat("kerf-", (*command)->name, NULL);
		g_autoptr(GString) page = format_command(*command);

		if (!save_page(directory, name, page, error))
			return KERF_EXIT_ERROR;
	}
	return KERF_EXIT_OK;
}

const KerfCommand kerf_command_manual = {
	.name = "__manual",
	.usage = "DIR",
	.description = "Writes the man pages into DIR.",
	.operands = { "DIR", 1, 1, .completion = KERF_COMPLETE_DIRECTORY },
	.run = run,
};
