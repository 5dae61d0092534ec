/* Choosing a format by a file's extension. */
#include "base/error.h"
#include "render/page/assets.h"
#include "render/render.h"

static const struct {
	const char *name;
	const char *extension;
} formats[] = {
	[KERF_FORMAT_TEXT] = { "text", "txt" }, [KERF_FORMAT_JSON] = { "json", "json" },
	[KERF_FORMAT_CSV] = { "csv", "csv" },   [KERF_FORMAT_MARKDOWN] = { "markdown", "md" },
	[KERF_FORMAT_HTML] = { "html", "htm" },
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

gboolean kerf_format_check(KerfFormat format, GError **error)
{
	return format != KERF_FORMAT_HTML || kerf_assets_check(error);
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
			 "end the name in .txt, .json, .csv, .md or .html" KERF_OR
			 "add --format text, json, csv, markdown or html",
			 dot + 1, path);
}
