/* Choosing a format by its name or by a file's extension. */
#include "base/error.h"
#include "render/render.h"

static const struct {
	const char *name;
	const char *extension;
} formats[] = {
	[KERF_FORMAT_TEXT] = { "text", "txt" },
	[KERF_FORMAT_JSON] = { "json", "json" },
	[KERF_FORMAT_CSV] = { "csv", "csv" },
	[KERF_FORMAT_MARKDOWN] = { "markdown", "md" },
};

static gboolean find_format(const char *word, KerfFormat *format)
{
	for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
		if (g_ascii_strcasecmp(word, formats[i].name) == 0 ||
		    g_ascii_strcasecmp(word, formats[i].extension) == 0) {
			*format = i;
			return TRUE;
		}
	}
	return FALSE;
}

gboolean kerf_format_from_name(const char *name, KerfFormat *format, GError **error)
{
	return find_format(name, format) ||
	       kerf_fail(error, "unknown format \"%s\"" KERF_FIX "use text, json, csv or markdown",
			 name);
}

gboolean kerf_format_from_path(const char *path, KerfFormat *format, GError **error)
{
	g_autofree char *name = g_path_get_basename(path);
	const char *dot = strrchr(name, '.');

	if (!dot || dot == name) {
		*format = KERF_FORMAT_TEXT;
		return TRUE;
	}
	return find_format(dot + 1, format) ||
	       kerf_fail(error,
			 "unknown format \"%s\" for %s" KERF_FIX
			 "end the name in .txt, .json, .csv or .md" KERF_OR
			 "add --format text, json, csv or markdown",
			 dot + 1, path);
}
