/* A table's rows as points, in a series for each name. */
#pragma once

#include "analysis/fit/axes.h"
#include "stats/growth/model.h"

typedef struct {
	char *name;
	GArray *points; /* of KerfDatum */
} KerfSeries;

/*
 * Returns a KerfSeries for each name, in the order of their first rows. Failed runs and rows that
 * lack a value are left out, with a note in @result, which may be NULL.
 */
GPtrArray *kerf_series_gather(const KerfAxes *axes, KerfProfile *result, GError **error);

static inline KerfData kerf_series_get_data(const KerfSeries *series)
{
	return (KerfData){ (const KerfDatum *)series->points->data, series->points->len };
}

/* Whether it has enough different sizes to tell one growth from another. */
static inline bool kerf_series_can_be_fitted(const KerfSeries *series)
{
	return kerf_data_count_sizes(kerf_series_get_data(series)) >= KERF_MODEL_MIN_POINTS;
}
