/* Repeated measurements by name and metric: what verdicts and history are made from. */
#pragma once

#include "profile/profile.h"

#define KERF_METRIC_WALL "wall_ns"
#define KERF_METRIC_CPU "cpu_ns"
#define KERF_METRIC_MEMORY "peak_rss_bytes"

typedef struct {
	char *name, *metric;
	char *unit; /* or NULL */
	KerfBetter better;
	GArray *values; /* of double */
} KerfFigure;

typedef struct {
	GPtrArray *all; /* of KerfFigure, in the order of their first values */
	GHashTable *by_key;
} KerfFigures;

KerfFigures *kerf_figures_new(void);
void kerf_figures_free(KerfFigures *figures);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfFigures, kerf_figures_free)

KerfFigure *kerf_figures_find(const KerfFigures *figures, const char *name, const char *metric);

/* Lends the figure, which it adds if it is new. Without a @unit, that comes from the metric's
 * suffix. */
KerfFigure *kerf_figures_get(KerfFigures *figures, const char *name, const char *metric,
			     const char *unit, KerfBetter better);

/* For a cost. It ignores NaN. */
void kerf_figures_add(KerfFigures *figures, const char *name, const char *metric, double value);

/* From the tables "runs" and "results", or else from a recording's report. Failed runs, and the
 * base of a check, are left out. */
KerfFigures *kerf_figures_read(const KerfProfile *profile);

double kerf_figure_get_median(const KerfFigure *figure);

/* Whether it mostly follows another metric, so that nobody waits for its verdict. */
bool kerf_figure_is_minor(const KerfFigure *figure);

/* The least change that matters in @figure, which is one of @figures. @pct is that for time. */
double kerf_figure_get_threshold(const KerfFigure *figure, const KerfFigures *figures, double pct);
