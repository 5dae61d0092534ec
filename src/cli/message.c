#include "cli/message.h"

#include "base/error.h"
#include "base/progress.h"
#include "base/text.h"

#include <stdio.h>

/* Only a label may start a new line. Other newlines came from outside, in a file name, say. */
static const char *find_next_label(const char *text)
{
	for (text = strchr(text, '\n'); text; text = strchr(text + 1, '\n')) {
		if (g_str_has_prefix(text, KERF_CAUSE) || g_str_has_prefix(text, KERF_FIX) ||
		    g_str_has_prefix(text, KERF_OR) || g_str_has_prefix(text, KERF_QUOTE))
			break;
	}
	return text;
}

static void print_message(const char *severity, const char *text)
{
	g_autoptr(GString) message = g_string_new(NULL);

	while (text) {
		const char *label = find_next_label(text);
		g_autofree char *line = label ? g_strndup(text, label - text) : g_strdup(text);
		g_autofree char *safe = kerf_text_sanitize(line);

		g_string_append_printf(message, "%s\n", safe);
		text = label ? label + 1 : NULL;
	}
	kerf_progress_clear();
	fprintf(stderr, "kerf: %s: %s", severity, message->str);
}

void kerf_print_error(const GError *error)
{
	g_autofree char *message = kerf_error_mend_fix(error->message);

	print_message("error", message);
}

void kerf_print_warning(const char *format, ...)
{
	va_list values;

	va_start(values, format);
	g_autofree char *text = g_strdup_vprintf(format, values);
	va_end(values);
	print_message("warning", text);
}

void kerf_print_note(const char *text)
{
	print_message("note", text);
}

void kerf_print_plain_warning(const char *text)
{
	kerf_print_warning("%s", text);
}
