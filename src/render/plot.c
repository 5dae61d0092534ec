#include "render/plot.h"

#include "base/text.h"
#include "profile/label.h"

#define ROWS 11
#define MAX_COLUMNS 60
#define MIN_COLUMNS 24
#define INDENT 2
#define RULE_WIDTH 2

/* The line is made of braille, which has this many dots in a character. */
#define DOTS_ACROSS 2
#define DOTS_DOWN 4
#define BRAILLE 0x2800
#define POINT "●"

/* An axis is logarithmic if its values span this factor, and most crowd into this share of it. */
#define LOG_SPAN 15
#define LOG_CROWD 0.25

typedef struct {
	double least, most;
	bool is_log;
} Axis;

typedef struct {
	Axis x, y;
	int columns;
	guint8 dots[ROWS][MAX_COLUMNS];
	bool points[ROWS][MAX_COLUMNS];
} Canvas;

static void choose_axes(const KerfPlotMark *marks, size_t count, Axis *x, Axis *y)
{
	size_t crowded_x = 0, crowded_y = 0;

	*x = *y = (Axis){ INFINITY, -INFINITY, false };
	for (size_t i = 0; i < count; i++) {
		*x = (Axis){ fmin(x->least, marks[i].x), fmax(x->most, marks[i].x), false };
		*y = (Axis){ fmin(y->least, marks[i].y), fmax(y->most, marks[i].y), false };
	}
	for (size_t i = 0; i < count; i++) {
		crowded_x += marks[i].x <= LOG_CROWD * x->most;
		crowded_y += marks[i].y <= LOG_CROWD * y->most;
	}
	x->is_log = x->least > 0 && x->most > LOG_SPAN * x->least && 2 * crowded_x > count;
	y->is_log = y->least > 0 && y->most > LOG_SPAN * y->least &&
		    (x->is_log || 3 * crowded_y > 2 * count);
	/* Otherwise the noise on a constant would fill the picture. */
	if (!y->is_log)
		*y = (Axis){ fmin(y->least, 0), fmax(y->most, 0), false };
}

/* From 0 to 1 within the axis. */
static double to_share(Axis axis, double value)
{
	if (axis.least / 2 == axis.most / 2)
		return 0;
	return axis.is_log ? (log(value) - log(axis.least)) / (log(axis.most) - log(axis.least))
			   : (value / 2 - axis.least / 2) / (axis.most / 2 - axis.least / 2);
}

static char *label(Axis axis, double share, const char *unit)
{
	double value = axis.is_log ? pow(axis.least, 1 - share) * pow(axis.most, share)
				   : axis.least * (1 - share) + axis.most * share;

	return kerf_label_significant(unit, kerf_real(value));
}

/* Shares of 0 and 1 fall in the middle of the outer characters. */
static void add_dot(Canvas *canvas, double x, double y)
{
	static const guint8 bits[DOTS_DOWN][DOTS_ACROSS] = {
		{ 0x01, 0x08 }, { 0x02, 0x10 }, { 0x04, 0x20 }, { 0x40, 0x80 }
	};
	double across = (x * (canvas->columns - 1) + 0.5) * DOTS_ACROSS;
	double down = ((1 - y) * (ROWS - 1) + 0.5) * DOTS_DOWN;

	if (down >= 0 && down < ROWS * DOTS_DOWN)
		canvas->dots[(int)down / DOTS_DOWN][(int)across / DOTS_ACROSS] |=
			bits[(int)down % DOTS_DOWN][(int)across % DOTS_ACROSS];
}

static void add_segment(Canvas *canvas, const KerfPlotMark *from, const KerfPlotMark *to)
{
	double x = to_share(canvas->x, from->x), run = to_share(canvas->x, to->x) - x;
	double y = to_share(canvas->y, from->line), rise = to_share(canvas->y, to->line) - y;
	int steps = 1 + (int)fmax(fabs(run) * canvas->columns * DOTS_ACROSS,
				  fmin(fabs(rise), 2) * ROWS * DOTS_DOWN);

	for (int step = 0; step <= steps; step++)
		add_dot(canvas, x + run * step / steps, y + rise * step / steps);
}

static void paint(Canvas *canvas, const KerfPlotMark *marks, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		long column = lround(to_share(canvas->x, marks[i].x) * (canvas->columns - 1));
		long row = lround((1 - to_share(canvas->y, marks[i].y)) * (ROWS - 1));

		canvas->points[CLAMP(row, 0, ROWS - 1)][CLAMP(column, 0, canvas->columns - 1)] =
			true;
		if (i)
			add_segment(canvas, &marks[i - 1], &marks[i]);
	}
}

static void append_row(GString *out, const Canvas *canvas, int row, const char *name, size_t margin)
{
	size_t end;

	g_string_append_printf(out, "%*s%s %s", (int)(margin - kerf_text_width(name)), "", name,
			       *name ? "┤" : "│");
	end = out->len;
	for (int column = 0; column < canvas->columns; column++) {
		guint8 dots = canvas->dots[row][column];

		if (canvas->points[row][column])
			g_string_append(out, POINT);
		else
			g_string_append_unichar(out, dots ? BRAILLE + dots : ' ');
		end = dots || canvas->points[row][column] ? out->len : end;
	}
	g_string_append_c(g_string_truncate(out, end), '\n');
}

static void append_x_axis(GString *out, const Canvas *canvas, const char *unit, size_t margin)
{
	g_autofree char *first = label(canvas->x, 0, unit), *last = label(canvas->x, 1, unit);
	const char *scale = canvas->x.is_log   ? canvas->y.is_log ? "log-log" : "log x"
			    : canvas->y.is_log ? "log y"
					       : "";
	int slack = canvas->columns -
		    (int)(kerf_text_width(first) + strlen(scale) + kerf_text_width(last));

	g_string_append_printf(out, "%*s └", (int)margin, "");
	for (int column = 0; column < canvas->columns; column++)
		g_string_append(out, column && column < canvas->columns - 1 ? "─" : "┬");
	g_string_append_printf(out, "\n%*s%s%*s%s%*s%s\n", (int)margin + RULE_WIDTH, "", first,
			       MAX(slack / 2, 1), "", scale, MAX(slack - slack / 2, 1), "", last);
}

char *kerf_plot_draw(const KerfPlotMark *marks, size_t count, const char *x_unit,
		     const char *y_unit, size_t width)
{
	g_autoptr(GPtrArray) labels = g_ptr_array_new_with_free_func(g_free);
	GString *out = g_string_new(NULL);
	Canvas canvas = { .columns = MAX_COLUMNS };
	size_t margin = 0;

	choose_axes(marks, count, &canvas.x, &canvas.y);
	for (int row = 0; row < ROWS; row++) {
		g_ptr_array_add(labels, row % (ROWS / 2)
						? g_strdup("")
						: label(canvas.y, 1 - row / (ROWS - 1.0), y_unit));
		margin = MAX(margin, INDENT + kerf_text_width(labels->pdata[row]));
	}
	if (width)
		canvas.columns =
			CLAMP((int)width - (int)margin - RULE_WIDTH, MIN_COLUMNS, MAX_COLUMNS);
	paint(&canvas, marks, count);
	for (int row = 0; row < ROWS; row++)
		append_row(out, &canvas, row, labels->pdata[row], margin);
	append_x_axis(out, &canvas, x_unit, margin);
	return g_string_free(out, FALSE);
}
