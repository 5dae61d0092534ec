#include "exchange/log/log.h"

#include "base/error.h"
#include "base/plain_text.h"
#include "base/units.h"
#include "exchange/log/syntax.h"

#define MAX_LOG_BYTES ((size_t)1 << 30)
/* Lines bound the rows, and can be counted before any row takes memory. */
#define MAX_LINES 50000000

static bool is_json(const char *text)
{
	text += strspn(text, " \t\r\n");
	if (*text == '[')
		text += 1 + strspn(text + 1, " \t\r\n");
	return *text == '{';
}

bool kerf_log_recognise(const char *path)
{
	static const char *const extensions[] = { ".csv", ".tsv", ".jsonl", ".ndjson", NULL };
	g_autofree char *extension = g_ascii_strdown(strrchr(path, '.') ?: "", -1);
	g_autofree char *start = kerf_plain_text_peek(path);

	return g_strv_contains(extensions, extension) ||
	       (is_json(start) ? kerf_log_is_json(start) : kerf_log_is_csv(start));
}

static bool check_lines(const char *text, GError **error)
{
	size_t size = strlen(text);

	return size <= MAX_LINES || kerf_plain_text_find_line(text, size - 1) <= MAX_LINES ||
	       kerf_fail(error,
			 "it is past the limit of %s lines" KERF_FIX
			 "split the log into several files",
			 kerf_format_count(MAX_LINES).text);
}

/* JSON lines under a comment get the JSON parser's error, which names that line. */
static bool parse(const char *text, KerfRows *rows, GError **error)
{
	if (is_json(text) || (!kerf_log_is_csv(text) && strstr(text, "\n{")))
		return kerf_log_parse_json(text, rows, error);
	return kerf_log_parse_csv(text, rows, error);
}

KerfSource *kerf_log_read(const char *path, uint64_t unit_ns, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, MAX_LOG_BYTES, error);
	g_autoptr(KerfRows) rows = text ? kerf_rows_new(path, unit_ns, strlen(text)) : NULL;

	if (rows && check_lines(text, error) && parse(text, rows, error)) {
		g_clear_pointer(&text, g_free);
		return kerf_rows_finish(g_steal_pointer(&rows));
	}
	g_prefix_error(error, "cannot read %s: ", path);
	return NULL;
}
