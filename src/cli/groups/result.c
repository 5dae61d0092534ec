#include "cli/groups/result.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "cli/browser.h"
#include "cli/message.h"
#include "recording/format.h"
#include "recording/manifest.h"
#include "render/render.h"

#define DEFAULT_ROWS 20
#define DEFAULT_PAGE "kerf-report.html"
#define SNIFFED_BYTES 512

static const char *const format_names[] = {
	[KERF_FORMAT_TEXT] = "text",         [KERF_FORMAT_JSON] = "json", [KERF_FORMAT_CSV] = "csv",
	[KERF_FORMAT_MARKDOWN] = "markdown", [KERF_FORMAT_HTML] = "html", NULL,
};

static struct {
	const char *path;
	int format;
	bool has_format;
	const char **tables;
	int64_t limit;
	bool has_limit;
	bool all, opens;
} chosen = { .format = KERF_FORMAT_TEXT, .limit = DEFAULT_ROWS };

static const KerfOption options[] = {
	{ "format", NULL, "How to write the result (default: text)",
	  KERF_CHOICE(&chosen.format, format_names), .given = &chosen.has_format },
	{ "table", "NAME", "Show only this table; CSV takes one", KERF_STRINGS(&chosen.tables) },
	{ "limit", "N",
	  "Show N rows of each table in text and Markdown (default: " G_STRINGIFY(DEFAULT_ROWS) ")",
	  KERF_INTEGER(&chosen.limit, 1, G_MAXINT32), .given = &chosen.has_limit },
	{ "all", NULL, "Show every row, as JSON and CSV always do", KERF_FLAG(&chosen.all) },
	{ "open", NULL,
	  "Write the result as HTML, by default to " DEFAULT_PAGE ", and open it in a browser",
	  KERF_FLAG(&chosen.opens) },
	{ NULL },
};

static const KerfOption file_options[] = {
	{ "output", "FILE", "Write the result to FILE, whose extension picks the format",
	  KERF_PATH(&chosen.path), .letter = 'o' },
	{ NULL },
};

const KerfOptionGroup kerf_result_options = { "Output", options };
const KerfOptionGroup kerf_result_file_options = { "Output", file_options };

bool kerf_result_has_file(void)
{
	return chosen.path && !g_str_equal(chosen.path, "-");
}

static bool resolve_format(KerfFormat *format, GError **error)
{
	*format = chosen.opens && !chosen.has_format ? KERF_FORMAT_HTML : (KerfFormat)chosen.format;
	if (kerf_result_has_file() && !chosen.has_format &&
	    !kerf_format_from_path(chosen.path, format, error))
		return false;
	if (chosen.opens &&
	    (*format != KERF_FORMAT_HTML || (chosen.path && !kerf_result_has_file())))
		return kerf_fail(
			error,
			"--open needs an HTML file" KERF_FIX
			"leave out --format, and give -o a name that ends in .html, or none");
	return kerf_format_check(*format, error);
}

static bool resolve_options(KerfRenderOptions *render, GError **error)
{
	*render = (KerfRenderOptions){
		.tables = chosen.tables,
		.is_unbounded = chosen.all,
		.csv_notes = stderr,
	};
	if (chosen.all && chosen.has_limit)
		return kerf_fail(error, "--all and --limit contradict each other" KERF_FIX
					"leave one out");
	if (!resolve_format(&render->format, error))
		return false;
	if (chosen.has_limit || (!chosen.all && render->format != KERF_FORMAT_HTML))
		render->max_rows = (size_t)chosen.limit;
	return true;
}

/* A result replaces text, but never a program or a part of a recording. */
static bool check_path(const char *path, GError **error)
{
	g_autofree char *dir = g_path_get_dirname(path);
	g_autofree char *name = g_path_get_basename(path);
	char start[SNIFFED_BYTES];
	uint64_t size;
	int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) && !g_str_has_prefix(path, "/dev/")
			 ? kerf_file_open(path, &size, NULL)
			 : -1;
	ssize_t count;

	if (fd < 0)
		return true;
	count = kerf_file_read_at(fd, start, sizeof(start), 0);
	close(fd);
	if ((count > 0 && memchr(start, 0, count)) ||
	    (g_str_equal(name, KERF_MANIFEST_FILE) && kerf_manifest_exists(dir)))
		return kerf_fail(error,
				 "will not replace %s" KERF_CAUSE
				 "it is not an earlier result" KERF_FIX
				 "choose another name with -o",
				 path);
	return true;
}

bool kerf_result_check_options(const KerfProfile *like, GError **error)
{
	KerfRenderOptions render;

	return resolve_options(&render, error) &&
	       (!chosen.path || check_path(chosen.path, error)) &&
	       (!like || kerf_render_check(like, &render, error));
}

const char *const *kerf_result_get_tables(void)
{
	return chosen.tables;
}

bool kerf_result_may_show(const char *name)
{
	KerfRenderOptions render;

	if (chosen.tables)
		return g_strv_contains(chosen.tables, name);
	return resolve_options(&render, NULL) &&
	       (render.format == KERF_FORMAT_JSON || render.format == KERF_FORMAT_HTML);
}

void kerf_result_note_failed_check(void)
{
	if (kerf_result_has_file())
		kerf_print_warning("a check failed; %s says why", chosen.path);
}

bool kerf_result_is_page(void)
{
	KerfFormat format;

	return resolve_format(&format, NULL) && format == KERF_FORMAT_HTML;
}

static bool has_streamed_table(const KerfProfile *profile)
{
	for (guint i = 0; i < profile->tables->len; i++) {
		if (kerf_table_is_streamed(profile->tables->pdata[i]))
			return true;
	}
	return false;
}

static bool save_page(const KerfProfile *profile, const KerfRenderOptions *render, GError **error)
{
	const char *path = kerf_result_has_file() ? chosen.path : DEFAULT_PAGE;

	if (!check_path(path, error) || !kerf_render_to_path(profile, render, path, error))
		return false;
	if (!kerf_result_has_file())
		kerf_print_note("the page is in " DEFAULT_PAGE);
	if (chosen.opens)
		kerf_browser_open(path);
	return true;
}

bool kerf_result_show(const KerfProfile *profile, FILE *stream, GError **error)
{
	KerfRenderOptions render;

	if (!resolve_options(&render, error))
		return false;
	/* The first few of such rows are no summary of the rest. */
	if (!chosen.has_limit && has_streamed_table(profile))
		render.max_rows = 0;
	kerf_progress_clear();
	/* Nobody reads HTML on a terminal. */
	if (chosen.opens ||
	    (render.format == KERF_FORMAT_HTML && !chosen.path && isatty(fileno(stream))))
		return save_page(profile, &render, error);
	if (kerf_result_has_file())
		return kerf_render_to_path(profile, &render, chosen.path, error);
	return kerf_render(profile, &render, stream, error);
}

bool kerf_result_may_show_stacks(void)
{
	return kerf_result_may_show("stacks") || kerf_result_may_show("heap_stacks");
}
