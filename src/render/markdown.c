/* The text format's content as GitHub-flavoured Markdown, for a pull request's comment. */
#include "base/text.h"
#include "render/chart.h"
#include "render/formats.h"
#include "render/sheet.h"

static bool is_markup(const char *text, const char *c)
{
	size_t offset = c - text;

	/* Inside a word an underscore is plain, which keeps snake_case readable as source. */
	if (*c == '_')
		return !offset || !g_ascii_isalnum(c[-1]) || !g_ascii_isalnum(c[1]);
	/* These would start a list or underline a heading. */
	if (strchr("+-=", *c))
		return !offset;
	if (strchr(".)", *c))
		return c[1] == ' ' && offset == strspn(text, "0123456789");
	return strchr("\\`*[]<>|&~#$@", *c);
}

static void put_escaped(FILE *out, const char *sanitized)
{
	/* An indent would start a code block. */
	const char *text = sanitized + strspn(sanitized, " ");

	for (const char *c = text; *c; c++) {
		if (is_markup(text, c))
			fputc('\\', out);
		fputc(*c, out);
	}
}

static void begin_block(FILE *out, bool *started)
{
	if (*started)
		fputc('\n', out);
	*started = true;
}

static void put_paragraph(FILE *out, bool *started, const char *prefix, const char *untrusted)
{
	if (!untrusted)
		return;

	g_autofree char *safe = kerf_text_sanitize(untrusted);

	begin_block(out, started);
	fputs(prefix, out);
	put_escaped(out, safe);
	fputc('\n', out);
}

static void put_row(FILE *out, GStrv cells, size_t n_columns)
{
	for (size_t i = 0; i < n_columns; i++) {
		fputs("| ", out);
		if (*cells)
			put_escaped(out, *cells++);
		fputc(' ', out);
	}
	fputs("|\n", out);
}

static void put_table(FILE *out, KerfSheet *sheet)
{
	g_auto(GStrv) headings = kerf_sheet_headings(sheet);
	bool may_leave_out = sheet->n_others || kerf_table_is_streamed(sheet->table);
	/* The count of others needs a column even in a table of numbers alone. */
	size_t n_columns = MAX(sheet->n_columns, may_leave_out ? sheet->n_numbers + 1 : 1);

	put_row(out, headings, n_columns);
	for (size_t i = 0; i < n_columns; i++)
		fputs(i < sheet->n_numbers ? "| --: " : "| :-- ", out);
	fputs("|\n", out);
	do {
		for (size_t row = 0; row < sheet->n_rows && !ferror(out); row++) {
			g_auto(GStrv) cells = kerf_sheet_row(sheet, row);

			put_row(out, cells, n_columns);
		}
	} while (!ferror(out) && kerf_sheet_advance(sheet));
	if (sheet->n_others) {
		g_auto(GStrv) others = kerf_sheet_others(sheet);

		put_row(out, others, n_columns);
	}
}

static void put_charts(FILE *out, bool *started, const KerfCharts *charts)
{
	for (guint i = 0; i < charts->titles->len; i++) {
		put_paragraph(out, started, "#### ", charts->titles->pdata[i]);
		fprintf(out, "\n```\n%s```\n", (const char *)charts->pictures->pdata[i]);
	}
	put_paragraph(out, started, "", charts->others);
}

void kerf_render_markdown(const KerfProfile *profile, const GPtrArray *tables,
			  const KerfRenderOptions *options, FILE *out)
{
	bool started = false;

	put_paragraph(out, &started, "### ", profile->headline);
	put_paragraph(out, &started, "", profile->subtitle);
	for (guint i = 0; i < tables->len; i++) {
		g_autoptr(KerfCharts) charts = kerf_charts_draw(tables->pdata[i], options, 0);
		g_autoptr(KerfSheet) sheet = kerf_sheet_new(tables->pdata[i], options->max_rows);

		if (charts) {
			put_charts(out, &started, charts);
			continue;
		}
		put_paragraph(out, &started, "#### ",
			      kerf_sheet_get_title(tables->pdata[i], tables->len == 1));
		begin_block(out, &started);
		put_table(out, sheet);
	}
	for (guint i = 0; i < profile->notes->len; i++)
		put_paragraph(out, &started, "**note:** ", profile->notes->pdata[i]);
	put_paragraph(out, &started, "**next:** ", profile->next);
}
