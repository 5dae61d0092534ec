/* Points and a line between two labelled axes, in characters. */
#pragma once

#include <stddef.h>

typedef struct {
	double x, y;
	double line; /* NaN where there is none */
} KerfPlotMark;

/*
 * Draws one or more @marks, and joins their lines in the order given. Values that span decades get
 * a logarithmic axis. @width is the page's, or 0 for no limit. The caller owns the result.
 */
char *kerf_plot_draw(const KerfPlotMark *marks, size_t count, const char *x_unit,
		     const char *y_unit, size_t width);
