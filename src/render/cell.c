#include "render/cell.h"

#include "base/text.h"
#include "base/time.h"
#include "base/units.h"
#include "profile/label.h"

#define BAR_WIDTH 32
#define HASH_LENGTH 10

char *kerf_cell_heading(const KerfColumn *column)
{
	g_autofree char *label = kerf_label_column(column);

	return kerf_text_sanitize(label);
}

static char *bare_number(const KerfColumn *column, KerfValue value)
{
	char buffer[KERF_VALUE_TEXT_SIZE];
	double number = kerf_value_to_double(value);

	if (g_strcmp0(column->unit, "%") == 0) {
		KerfFormatted percent = kerf_format_percent(number);

		return g_strndup(percent.text, strlen(percent.text) - 1);
	}
	if (value.kind == KERF_VALUE_REAL)
		return g_strdup(kerf_format_number(number).text);
	return g_strdup(kerf_value_to_text(value, buffer));
}

static char *exact_seconds(KerfValue value)
{
	bool is_negative = value.kind == KERF_VALUE_NEGATIVE;
	uint64_t ns = is_negative ? -value.uint : value.uint;

	return g_strdup_printf("%s%" G_GUINT64_FORMAT ".%09u", is_negative ? "-" : "",
			       ns / KERF_NS_PER_SECOND, (unsigned)(ns % KERF_NS_PER_SECOND));
}

char *kerf_cell_text(const KerfColumn *column, KerfValue value)
{
	if (value.kind == KERF_VALUE_NULL)
		return g_strdup(column->type == KERF_STRING ? "" : "-");
	if (value.kind == KERF_VALUE_STRING && column->show == KERF_SHOW_HASH) {
		g_autofree char *start = g_strndup(value.string, HASH_LENGTH);

		return kerf_text_sanitize(start);
	}
	if (value.kind == KERF_VALUE_STRING)
		return kerf_text_sanitize(value.string);
	if (value.kind == KERF_VALUE_BOOL)
		return g_strdup(value.uint ? "yes" : "no");
	if (column->show == KERF_SHOW_BARE || column->show == KERF_SHOW_BARE_IF_KNOWN)
		return bare_number(column, value);
	if (column->show == KERF_SHOW_SECONDS && value.kind != KERF_VALUE_REAL)
		return exact_seconds(value);
	if (column->show == KERF_SHOW_SIGNIFICANT)
		return kerf_label_significant(column->unit, value);
	if (column->show == KERF_SHOW_IN_FULL)
		return g_strdup(kerf_value_to_text(value, (char[KERF_VALUE_TEXT_SIZE]){ 0 }));
	if (column->show == KERF_SHOW_SIGNED)
		return kerf_label_change(column->unit, value);
	return kerf_label_number(column->unit, value);
}

static GString *shortest_path(const char *path, const char *cwd)
{
	if (!g_path_is_absolute(path))
		return g_string_new(path);

	g_autofree char *dir =
		g_str_has_suffix(cwd, "/") ? g_strdup(cwd) : g_strconcat(cwd, "/", NULL);
	GString *result = g_string_new(NULL);
	size_t shared = 0;

	for (size_t i = 0; dir[i] && dir[i] == path[i]; i++) {
		if (dir[i] == '/')
			shared = i + 1;
	}
	for (const char *c = dir + shared; *c; c++)
		g_string_append(result, *c == '/' ? "../" : "");
	g_string_append(result, path + shared);
	/* With only the root in common, the absolute path is the clearer one. */
	if (shared <= 1 || result->len >= strlen(path))
		g_string_assign(result, path);
	return result;
}

char *kerf_cell_bar(double share)
{
	static const char *const eighths[] = { "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" };
	/* Whatever is not zero shows. */
	unsigned length = share > 0 ? (unsigned)ceil(MIN(share, 1) * 8 * BAR_WIDTH) : 0;
	GString *bar = g_string_new(NULL);

	for (unsigned i = 0; i < length / 8; i++)
		g_string_append(bar, "█");
	return g_string_free(g_string_append(bar, eighths[length % 8]), FALSE);
}

static bool has_text(KerfValue value)
{
	return value.kind == KERF_VALUE_STRING && value.string[0];
}

char *kerf_cell_where(KerfValue file, KerfValue line, KerfValue module, const char *cwd)
{
	if (!has_text(file) && !has_text(module))
		return g_strdup("");

	g_autoptr(GString) where = shortest_path(has_text(file) ? file.string : module.string, cwd);

	if (has_text(file) && line.kind == KERF_VALUE_UINT && line.uint)
		g_string_append_printf(where, ":%" G_GUINT64_FORMAT, line.uint);
	return kerf_text_sanitize(where->str);
}
