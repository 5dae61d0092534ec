/* Sorts the rows of each name by a column, and numbers runs of them as clusters. */
#pragma once

#include "analysis/fit/axes.h"

typedef enum {
	KERF_CLUSTER_SORT_ORDER,     /* each row is a cluster, numbered by its rank */
	KERF_CLUSTER_SLIDING_WINDOW, /* a cluster ends when it is full, or too high */
} KerfClusterStrategy;

typedef struct {
	double amount;
	bool is_share; /* of a name's rows for a width, of a cluster's first value for a height */
} KerfExtent;

typedef struct {
	KerfAxisNames axes;
	KerfClusterStrategy strategy;
	KerfExtent width, height; /* an infinite amount sets no limit */
	const char *normalized;   /* a column to scale to its maximum, "" for y, or NULL */
} KerfClusterOptions;

/* The result has the table that was clustered, with more columns, and "clusters". */
KerfProfile *kerf_cluster(const KerfProfile *source, const KerfClusterOptions *options,
			  GError **error);
