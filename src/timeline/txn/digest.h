/* The statistics of transactions, in memory that grows with their routes and not their number. */
#pragma once

#include "timeline/txn/shape.h"

#define KERF_MAX_CATEGORIES 1000 /* of one name */

typedef struct {
	KerfCategory category;
	uint64_t incomplete;
	KerfHistogram durations;
} KerfCategoryTotals;

/* All transactions of one name. */
typedef struct {
	uint32_t name;
	KerfCategoryTotals uncategorized;
	GHashTable *categories; /* KerfCategoryTotals, by value */
	GHashTable *routes;     /* a set of KerfRoute */
	KerfRoute *last_route;
	KerfTail tail;
} KerfFamily;

typedef struct {
	const GPtrArray *bases; /* or NULL: GArray of labels, the routes to conflate others into */
	bool bases_are_whole;   /* so each is only for routes that begin as it does */
	const char *route;      /* or NULL: a glob on the routes to keep */
} KerfDigestOptions;

typedef struct {
	KerfLabels *labels;
	GPtrArray *families; /* by label; NULL for most */
	bool has_dropped_categories, has_dropped_segments;
	bool has_conflated;

	KerfDigestOptions options;
	unsigned route_count, segment_count, category_count;
	KerfFold whole, scratch;
	const KerfFold *last_fold; /* NULL if the last transaction needed none */
	KerfShape *shapes;         /* by hash */
} KerfDigest;

/* @labels and what @options points to must outlive it. */
KerfDigest *kerf_digest_new(KerfLabels *labels, KerfDigestOptions options);
void kerf_digest_free(KerfDigest *digest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfDigest, kerf_digest_free)

/* Lends the family @name, which is added if it is new. */
KerfFamily *kerf_digest_get_family(KerfDigest *digest, uint32_t name);

/* The same for its parts. Past the limits, those that stand for the rest; for a segment, NULL. */
KerfCategoryTotals *kerf_digest_get_totals(KerfDigest *digest, KerfFamily *family,
					   KerfCategory category);
KerfRoute *kerf_digest_get_route(KerfDigest *digest, KerfFamily *family, const KerfRoute *like);
KerfHistogram *kerf_digest_get_segment(KerfDigest *digest, KerfRoute *route, uint64_t edge);

/* Returns false if it is broken, or not wanted. */
bool kerf_digest_add(KerfDigest *digest, KerfTransaction *transaction);
/* Lends the sums of @transaction, which was added last, until the next one is. */
const KerfFold *kerf_digest_get_fold(KerfDigest *digest, KerfTransaction *transaction);

/* The durations of all categories together. Clear the result. */
KerfHistogram kerf_family_merge_durations(const KerfFamily *family);
