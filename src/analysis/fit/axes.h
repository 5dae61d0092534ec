/* Which table and columns to fit or to cluster: those that the user names, or the evident ones. */
#pragma once

#include "profile/profile.h"

/* What is NULL is chosen. */
typedef struct {
	const char *from, *x, *y;
	const char *by; /* columns parted by commas; "" for none */
} KerfAxisNames;

typedef struct {
	const KerfTable *table;
	int x, y;   /* x is -1 for clustering */
	GArray *by; /* of int */
} KerfAxes;

/* @profile must outlive the result. */
KerfAxes *kerf_axes_choose(const KerfProfile *profile, const KerfAxisNames *names, bool needs_x,
			   GError **error);
void kerf_axes_free(KerfAxes *axes);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfAxes, kerf_axes_free)

static inline const KerfColumn *kerf_axes_get_column(const KerfAxes *axes, int column)
{
	return &kerf_table_get_schema(axes->table)->columns[column];
}

/* Fails unless @axes' table has the column @name, in any case, and it holds numbers. */
bool kerf_axes_find_numbers(const KerfAxes *axes, const char *name, int *column, GError **error);

/* Sets @name to that of the group of @row: "parse", "sort / threads=4", or y's if there is one. */
void kerf_axes_name_group(const KerfAxes *axes, size_t row, GString *name);

/* "mean_ns against size, by name, in the table sizes". The caller owns it. */
char *kerf_axes_describe(const KerfAxes *axes);
