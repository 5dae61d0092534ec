#include "cli/result.h"

#include "base/error.h"
#include "base/progress.h"
#include "render/render.h"

#define DEFAULT_ROWS 20

static const char *const format_names[] = {
	[KERF_FORMAT_TEXT] = "text",
	[KERF_FORMAT_JSON] = "json",
	[KERF_FORMAT_CSV] = "csv",
	[KERF_FORMAT_MARKDOWN] = "markdown",
	NULL,
};

static struct {
	const char *path;
	int format;
	bool has_format;
	const char **tables;
	int64_t limit;
	bool has_limit;
	bool all;
} chosen = { .format = KERF_FORMAT_TEXT, .limit = DEFAULT_ROWS };

static const KerfOption options[] = {
	{ "format", NULL, "How to write the result (default: text)",
	  KERF_CHOICE(&chosen.format, format_names), .given = &chosen.has_format },
	{ "table", "NAME", "Show only this table; CSV takes one", KERF_STRINGS(&chosen.tables) },
	{ "limit", "N",
	  "Show N rows of each table in text and Markdown (default: " G_STRINGIFY(DEFAULT_ROWS) ")",
	  KERF_INTEGER(&chosen.limit, 1, G_MAXINT32), .given = &chosen.has_limit },
	{ "all", NULL, "Show every row, as JSON and CSV always do", KERF_FLAG(&chosen.all) },
	{ NULL },
};

static const KerfOption file_options[] = {
	{ "output", "FILE", "Write the result to FILE, whose extension picks the format",
	  KERF_PATH(&chosen.path), .letter = 'o' },
	{ NULL },
};

const KerfOptionGroup kerf_result_options = { "Output", options };
const KerfOptionGroup kerf_result_file_options = { "Output", file_options };

static bool resolve_options(KerfRenderOptions *render, GError **error)
{
	*render = (KerfRenderOptions){
		.format = (KerfFormat)chosen.format,
		.tables = chosen.tables,
		.max_rows = chosen.all ? 0 : (size_t)chosen.limit,
		.csv_notes = stderr,
	};
	if (chosen.all && chosen.has_limit)
		return kerf_fail(error, "--all and --limit contradict each other" KERF_FIX
					"leave one out");
	if (chosen.path && !chosen.has_format)
		return kerf_format_from_path(chosen.path, &render->format, error);
	return true;
}

bool kerf_result_check_options(GError **error)
{
	KerfRenderOptions render;

	return resolve_options(&render, error);
}

bool kerf_result_may_show(const char *name)
{
	KerfRenderOptions render;

	if (chosen.tables)
		return g_strv_contains(chosen.tables, name);
	return resolve_options(&render, NULL) && render.format == KERF_FORMAT_JSON;
}

bool kerf_result_show(const KerfProfile *profile, FILE *stream, GError **error)
{
	KerfRenderOptions render;

	if (!resolve_options(&render, error))
		return false;
	kerf_progress_clear();
	if (chosen.path && !g_str_equal(chosen.path, "-"))
		return kerf_render_to_path(profile, &render, chosen.path, error);
	return kerf_render(profile, &render, stream, error);
}
