#include "cli/option.h"

#include "base/error.h"
#include "base/units.h"

#include <inttypes.h>

bool kerf_option_needs_value(const KerfOption *option)
{
	return option->type != KERF_OPTION_FLAG && !option->implied;
}

static char *format_value_name(const KerfOption *option)
{
	return option->value_name ? g_strdup(option->value_name)
				  : g_strjoinv("|", (char **)option->choices);
}

static void append_string(const char ***strings, const char *text)
{
	size_t count = *strings ? g_strv_length((char **)*strings) : 0;

	*strings = g_renew(const char *, *strings, count + 2);
	(*strings)[count] = text;
	(*strings)[count + 1] = NULL;
}

static bool store_integer(const KerfOption *option, const char *text, GError **error)
{
	gint64 value;

	if (!g_ascii_string_to_signed(text, 10, option->minimum, option->maximum, &value, NULL))
		return kerf_fail(error, "\"%s\" is not a whole number from %" PRId64 " to %" PRId64,
				 text, option->minimum, option->maximum);
	*option->to.integer = value;
	return true;
}

static bool store_choice(const KerfOption *option, const char *text, GError **error)
{
	for (int i = 0; option->choices[i]; i++) {
		if (g_str_equal(option->choices[i], text)) {
			*option->to.choice = i;
			return true;
		}
	}

	g_autofree char *choices = g_strjoinv(", ", (char **)option->choices);

	return kerf_fail(error, "\"%s\" is not a choice" KERF_FIX "use one of %s", text, choices);
}

static bool store(const KerfOption *option, const char *text, GError **error)
{
	bool is_path = option->completion == KERF_COMPLETE_PATH ||
		       option->completion == KERF_COMPLETE_DIRECTORY;

	if (is_path && !*text)
		return kerf_fail(error, "the path is empty");
	switch (option->type) {
	case KERF_OPTION_FLAG:
		*option->to.flag = true;
		return true;
	case KERF_OPTION_STRING:
		*option->to.string = text;
		return true;
	case KERF_OPTION_STRINGS:
		append_string(option->to.strings, text);
		return true;
	case KERF_OPTION_DURATION:
		return kerf_parse_duration(text, option->to.amount, error);
	case KERF_OPTION_BYTES:
		return kerf_parse_bytes(text, option->to.amount, error);
	case KERF_OPTION_INTEGER:
		return store_integer(option, text, error);
	case KERF_OPTION_CHOICE:
		return store_choice(option, text, error);
	}
	g_assert_not_reached();
}

bool kerf_option_set(const KerfOption *option, const char *text, GError **error)
{
	if (text && option->type == KERF_OPTION_FLAG)
		return kerf_fail(error, "--%s takes no value", option->name);
	if (!text && kerf_option_needs_value(option)) {
		g_autofree char *value_name = format_value_name(option);

		return kerf_fail(error, "--%s needs a value" KERF_FIX "--%s %s", option->name,
				 option->name, value_name);
	}
	if (!text)
		text = option->implied ? option->implied : "";
	if (!store(option, text, error)) {
		g_prefix_error(error, "--%s: ", option->name);
		return false;
	}
	if (option->given)
		*option->given = true;
	return true;
}

char *kerf_option_format_synopsis(const KerfOption *option)
{
	GString *synopsis = g_string_new(NULL);

	if (option->letter)
		g_string_append_printf(synopsis, "-%c, ", option->letter);
	g_string_append_printf(synopsis, "--%s", option->name);
	if (option->type != KERF_OPTION_FLAG) {
		g_autofree char *value_name = format_value_name(option);

		g_string_append_printf(synopsis, option->implied ? "[=%s]" : " %s", value_name);
	}
	return g_string_free(synopsis, FALSE);
}

char *kerf_option_format_help(const KerfOption *option)
{
	if (option->type == KERF_OPTION_STRINGS)
		return g_strdup_printf("%s (repeatable)", option->help);
	if (option->implied && *option->implied)
		return g_strdup_printf("%s (%s if no value is given)", option->help,
				       option->implied);
	return g_strdup(option->help);
}
