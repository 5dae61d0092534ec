/* A table whose view is a curve, and whose columns name their axes, as pictures made of text. */
#pragma once

#include "render/render.h"

typedef struct {
	GPtrArray *titles;   /* not sanitized */
	GPtrArray *pictures; /* whole lines, which hold none of the table's own text */
	char *others;        /* a line that counts those left out, or NULL */
} KerfCharts;

/* NULL if @table is to be listed instead. @width is the page's, or 0 for no limit. */
KerfCharts *kerf_charts_draw(const KerfTable *table, const KerfRenderOptions *options,
			     size_t width);
void kerf_charts_free(KerfCharts *charts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfCharts, kerf_charts_free)
