/* A route: the points that a transaction passed, each once, in the order of their first visits. */
#pragma once

#include "stats/histogram.h"
#include "timeline/txn/transaction.h"

#define KERF_ROUTE_REPEATED 0x80000000u

typedef struct {
	KerfPoint *points; /* with KERF_ROUTE_REPEATED; none for the route of all the rest */
	uint32_t length;

	KerfHistogram durations;
	KerfSums edges;      /* only their keys and their order matter */
	GPtrArray *segments; /* KerfHistogram, in that order: of each transaction's sum */

	/* The digest's decisions about it. */
	const GArray *base;
	bool is_wanted;
} KerfRoute;

/* Fills @route, with only its points, which are in @room. */
void kerf_route_read(KerfRoute *route, const KerfFold *fold, KerfPoint room[KERF_MAX_SUMS]);

/* An empty route with the points of @like. */
KerfRoute *kerf_route_new(const KerfRoute *like);
void kerf_route_free(KerfRoute *route);

guint kerf_route_hash(gconstpointer route);
gboolean kerf_route_equal(gconstpointer a, gconstpointer b);

/* Lends the histogram of the edge @key, which is added if it is new and there is room; else NULL.
 */
KerfHistogram *kerf_route_get_segment(KerfRoute *route, uint64_t key, bool has_room);
/* Returns how many segments were new. Without @has_room there will be none. */
unsigned kerf_route_add_segments(KerfRoute *route, const KerfFold *fold, bool has_room);

/* "a > b* > c", where b came more than once. */
char *kerf_route_format(const KerfRoute *route, const KerfLabels *labels);

/* Whether it passes all of @labels (uint32_t) in that order; if @from_start, the first one first.
 */
bool kerf_route_contains(const KerfRoute *route, const GArray *labels, bool from_start);
/* Sums @transaction as if it had passed only @labels between its beginning and its end. */
void kerf_route_conflate(const KerfTransaction *transaction, const GArray *labels, KerfFold *fold);
