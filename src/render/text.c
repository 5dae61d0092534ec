/* The text format: the answer, aligned tables, notes, and the next command. */
#include <sys/ioctl.h>

#include "base/text.h"
#include "render/chart.h"
#include "render/formats.h"
#include "render/sheet.h"

#define INDENT 2
#define GAP 3
#define MIN_NAME_WIDTH 16 /* a wrapped line is better than a name shorter than this */

#define PLAIN ""
#define BOLD "\033[1m"
#define DIM "\033[2m"
#define YELLOW "\033[33m"
#define CYAN "\033[36m"
#define RESET "\033[0m"

typedef struct {
	FILE *out;
	size_t width; /* 0 for no limit */
	bool styled;
	bool started;
} Page;

static Page open_page(FILE *out)
{
	Page page = { .out = out };
	const char *no_color = g_getenv("NO_COLOR");
	struct winsize size;

	if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0) {
		page.width = size.ws_col;
		page.styled =
			!(no_color && no_color[0]) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
	}
	return page;
}

static void begin_paragraph(Page *page)
{
	if (page->started)
		fputc('\n', page->out);
	page->started = true;
}

static void put(const Page *page, const char *style, const char *text, const char *end)
{
	if (page->styled && style[0])
		fprintf(page->out, "%s%s" RESET "%s", style, text, end);
	else
		fprintf(page->out, "%s%s", text, end);
}

static void put_line(const Page *page, const char *style, const char *untrusted)
{
	g_autofree char *safe = kerf_text_sanitize(untrusted);

	put(page, style, safe, "\n");
}

static void widen(size_t *widths, GStrv cells, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		size_t width = kerf_text_width(cells[i]);

		widths[i] = MAX(widths[i], width);
	}
}

/* Takes from the widest column of names, until the table fits or they are all narrow. */
static void fit(const KerfSheet *sheet, size_t *widths, size_t page_width)
{
	size_t total = INDENT;

	for (size_t i = 0; i < sheet->n_columns; i++) {
		if (i >= sheet->n_numbers)
			widths[i] = MIN(widths[i], page_width);
		total += widths[i] + (i ? GAP : 0);
	}
	for (; total > page_width; total--) {
		size_t *widest = NULL;

		for (size_t i = sheet->n_numbers; i < sheet->n_columns; i++) {
			if (widths[i] > (widest ? *widest : MIN_NAME_WIDTH))
				widest = &widths[i];
		}
		if (!widest)
			return;
		--*widest;
	}
}

static void pad(GString *line, size_t count)
{
	while (count--)
		g_string_append_c(line, ' ');
}

/* Lays out the first @count of @cells in their columns. A cell after those follows as it is. */
static void put_row(const Page *page, const char *style, const KerfSheet *sheet,
		    const size_t *widths, GStrv cells, size_t count)
{
	g_autoptr(GString) line = g_string_new(NULL);

	pad(line, INDENT);
	for (size_t i = 0; i < count; i++) {
		g_autofree char *cell = kerf_text_shorten(cells[i], widths[i]);
		size_t slack = widths[i] - kerf_text_width(cell);
		size_t before = i < sheet->n_numbers ? slack : 0;

		pad(line, before);
		g_string_append(line, cell);
		pad(line, slack - before + GAP);
	}
	g_string_append(line, cells[count] ?: "");
	put(page, style, g_strchomp(line->str), "\n");
}

/* Columns only widen from one window of a streamed table to the next. */
static void put_window(const Page *page, const KerfSheet *sheet, size_t *widths, GStrv headings)
{
	g_autoptr(GPtrArray) kept = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
	g_auto(GStrv) others = sheet->n_others ? kerf_sheet_others(sheet) : NULL;
	bool is_streamed = kerf_table_is_streamed(sheet->table);

	for (size_t row = 0; row < sheet->n_rows; row++) {
		g_auto(GStrv) cells = kerf_sheet_row(sheet, row);

		widen(widths, cells, sheet->n_columns);
		if (is_streamed)
			g_ptr_array_add(kept, g_steal_pointer(&cells));
	}
	if (others)
		widen(widths, others, sheet->n_numbers);
	/* Streamed rows are raw data, which is better wrapped than shortened. */
	if (page->width && !is_streamed)
		fit(sheet, widths, page->width);

	if (headings)
		put_row(page, DIM, sheet, widths, headings, sheet->n_columns);
	for (size_t row = 0; row < sheet->n_rows && !ferror(page->out); row++) {
		g_auto(GStrv) cells = is_streamed ? g_steal_pointer(&kept->pdata[row])
						  : kerf_sheet_row(sheet, row);

		put_row(page, PLAIN, sheet, widths, cells,
			sheet->n_columns - (sheet->n_columns > sheet->n_numbers && is_streamed));
	}
	if (others)
		put_row(page, DIM, sheet, widths, others, sheet->n_numbers);
}

static void put_table(const Page *page, KerfSheet *sheet)
{
	g_autofree size_t *widths = g_new0(size_t, sheet->n_columns);
	g_auto(GStrv) headings = kerf_sheet_headings(sheet);

	widen(widths, headings, sheet->n_columns);
	put_window(page, sheet, widths, headings);
	if (!sheet->n_rows)
		put(page, PLAIN, "  (no rows)", "\n");
	while (!ferror(page->out) && kerf_sheet_advance(sheet))
		put_window(page, sheet, widths, NULL);
}

static void put_listing(Page *page, KerfTable *table, size_t max_rows, bool alone)
{
	const char *title = kerf_sheet_get_title(table, alone);
	g_autoptr(KerfSheet) sheet = kerf_sheet_new(table, max_rows);

	begin_paragraph(page);
	if (title)
		put_line(page, BOLD, title);
	put_table(page, sheet);
}

static void put_charts(Page *page, const KerfCharts *charts)
{
	for (guint i = 0; i < charts->titles->len; i++) {
		begin_paragraph(page);
		put_line(page, BOLD, charts->titles->pdata[i]);
		put(page, PLAIN, charts->pictures->pdata[i], "");
	}
	if (charts->others) {
		begin_paragraph(page);
		put(page, DIM, charts->others, "\n");
	}
}

static void put_headline(const Page *page, const char *headline)
{
	g_autofree char *safe = kerf_text_sanitize(headline);
	/* It may name a C++ function that would fill the screen. */
	g_autofree char *shown = kerf_text_shorten(safe, page->width ? 2 * page->width : SIZE_MAX);

	put(page, BOLD, shown, "\n");
}

static void put_notes(const Page *page, const KerfProfile *profile)
{
	for (guint i = 0; i < profile->notes->len; i++) {
		put(page, YELLOW, "note:", " ");
		put_line(page, PLAIN, profile->notes->pdata[i]);
	}
}

void kerf_render_notes(const KerfProfile *profile, FILE *out)
{
	Page page = open_page(out);

	put_notes(&page, profile);
}

void kerf_render_text(const KerfProfile *profile, const GPtrArray *tables,
		      const KerfRenderOptions *options, FILE *out)
{
	Page page = open_page(out);

	if (profile->headline || profile->subtitle)
		begin_paragraph(&page);
	if (profile->headline)
		put_headline(&page, profile->headline);
	if (profile->subtitle)
		put_line(&page, PLAIN, profile->subtitle);

	for (guint i = 0; i < tables->len; i++) {
		g_autoptr(KerfCharts) charts =
			kerf_charts_draw(tables->pdata[i], options, page.width);

		if (charts)
			put_charts(&page, charts);
		else
			put_listing(&page, tables->pdata[i], options->max_rows, tables->len == 1);
	}

	if (profile->notes->len || profile->next)
		begin_paragraph(&page);
	put_notes(&page, profile);
	if (profile->next) {
		put(&page, CYAN, "next:", " ");
		put_line(&page, PLAIN, profile->next);
	}
}
