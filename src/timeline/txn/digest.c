#include "timeline/txn/digest.h"

#include "base/hash.h"
#include "binary/names/pattern.h"

/* Each has a histogram, of a few kilobytes. */
#define MAX_ROUTES 4096
#define MAX_SEGMENTS 16384
#define MAX_ALL_CATEGORIES 8192

#define SHAPE_BITS 9

static void category_free(gpointer totals)
{
	kerf_histogram_clear(&((KerfCategoryTotals *)totals)->durations);
	g_free(totals);
}

static void family_free(gpointer data)
{
	KerfFamily *family = data;

	if (!family)
		return;
	kerf_histogram_clear(&family->uncategorized.durations);
	g_hash_table_unref(family->categories);
	g_hash_table_unref(family->routes);
	kerf_tail_clear(&family->tail);
	g_free(family);
}

KerfDigest *kerf_digest_new(KerfLabels *labels, KerfDigestOptions options)
{
	KerfDigest *digest = g_new0(KerfDigest, 1);

	digest->labels = labels;
	digest->options = options;
	digest->shapes = g_new0(KerfShape, 1 << SHAPE_BITS);
	digest->families = g_ptr_array_new_with_free_func(family_free);
	return digest;
}

void kerf_digest_free(KerfDigest *digest)
{
	if (!digest)
		return;
	g_ptr_array_unref(digest->families);
	kerf_fold_clear(&digest->whole);
	kerf_fold_clear(&digest->scratch);
	g_free(digest->shapes);
	g_free(digest);
}

static G_GNUC_NO_INLINE KerfFamily *add_family(KerfDigest *digest, uint32_t name)
{
	KerfFamily *family = g_new0(KerfFamily, 1);

	if (name >= digest->families->len)
		g_ptr_array_set_size(digest->families, (int)name + 1);
	family->name = name;
	family->categories = kerf_hash_table_new(category_free);
	family->routes = g_hash_table_new_full(kerf_route_hash, kerf_route_equal,
					       (GDestroyNotify)kerf_route_free, NULL);
	return digest->families->pdata[name] = family;
}

KerfFamily *kerf_digest_get_family(KerfDigest *digest, uint32_t name)
{
	return name < digest->families->len && digest->families->pdata[name]
		       ? digest->families->pdata[name]
		       : add_family(digest, name);
}

static KerfCategoryTotals *get_category(KerfDigest *digest, KerfFamily *family,
					KerfCategory category)
{
	gpointer key = GSIZE_TO_POINTER(category.value);
	KerfCategoryTotals *totals;

	if ((totals = g_hash_table_lookup(family->categories, key)))
		return totals;
	if (g_hash_table_size(family->categories) == KERF_MAX_CATEGORIES ||
	    digest->category_count == MAX_ALL_CATEGORIES) {
		digest->has_dropped_categories = true;
		return &family->uncategorized;
	}
	totals = g_new0(KerfCategoryTotals, 1);
	totals->category = category;
	digest->category_count++;
	g_hash_table_insert(family->categories, key, totals);
	return totals;
}

KerfCategoryTotals *kerf_digest_get_totals(KerfDigest *digest, KerfFamily *family,
					   KerfCategory category)
{
	return category.is_set ? get_category(digest, family, category) : &family->uncategorized;
}

static KerfRoute *add_route(KerfDigest *digest, KerfFamily *family, const KerfRoute *like)
{
	const GPtrArray *bases = digest->options.bases;
	KerfRoute *route = kerf_route_new(like);
	g_autofree char *text = kerf_route_format(route, digest->labels);

	route->is_wanted = !digest->options.route || g_str_equal(digest->options.route, text) ||
			   kerf_glob_matches(digest->options.route, text);
	for (guint i = 0; bases && i < bases->len && !route->base; i++)
		if (kerf_route_contains(route, bases->pdata[i], digest->options.bases_are_whole))
			route->base = bases->pdata[i];
	digest->route_count++;
	g_hash_table_add(family->routes, route);
	return route;
}

KerfRoute *kerf_digest_get_route(KerfDigest *digest, KerfFamily *family, const KerfRoute *like)
{
	KerfRoute *route = g_hash_table_lookup(family->routes, like);

	if (!route && like->length && digest->route_count >= MAX_ROUTES)
		return kerf_digest_get_route(digest, family, &(KerfRoute){ 0 });
	return route ? route : add_route(digest, family, like);
}

KerfHistogram *kerf_digest_get_segment(KerfDigest *digest, KerfRoute *route, uint64_t edge)
{
	guint before = route->segments->len;
	KerfHistogram *segment;

	if (!route->length)
		return NULL;
	segment = kerf_route_get_segment(route, edge, digest->segment_count < MAX_SEGMENTS);
	digest->segment_count += route->segments->len - before;
	digest->has_dropped_segments |= !segment;
	return segment;
}

static KerfRoute *get_route(KerfDigest *digest, KerfFamily *family, const KerfFold *fold)
{
	KerfPoint points[KERF_MAX_SUMS];
	KerfRoute wanted, *route = family->last_route;

	kerf_route_read(&wanted, fold, points);
	if (route && kerf_route_equal(route, &wanted))
		return route;
	return family->last_route = kerf_digest_get_route(digest, family, &wanted);
}

const KerfFold *kerf_digest_get_fold(KerfDigest *digest, KerfTransaction *transaction)
{
	if (!digest->last_fold)
		digest->last_fold = kerf_transaction_fold(transaction, &digest->whole);
	return digest->last_fold;
}

/* Adds its segments and causes, unless its route, which is returned, is not wanted. */
static G_GNUC_NO_INLINE KerfRoute *add_new_shape(KerfDigest *digest, KerfFamily *family,
						 KerfTransaction *transaction, KerfShape *shape)
{
	const KerfFold *whole = kerf_digest_get_fold(digest, transaction), *shown = whole;
	KerfRoute *route = get_route(digest, family, whole);

	if (route->base && !transaction->early) {
		kerf_route_conflate(transaction, route->base, &digest->scratch);
		shown = &digest->scratch;
		digest->has_conflated = true;
		route = get_route(digest, family, shown);
	}
	if (!route->is_wanted)
		return route;
	kerf_tail_add(&family->tail, transaction->duration_ns, whole);
	if (!route->length)
		return route;
	digest->has_dropped_segments |= digest->segment_count >= MAX_SEGMENTS;
	digest->segment_count +=
		kerf_route_add_segments(route, shown, digest->segment_count < MAX_SEGMENTS);
	if (shown == whole)
		kerf_shape_learn(shape, transaction, route, &family->tail, &digest->scratch);
	return route;
}

bool kerf_digest_add(KerfDigest *digest, KerfTransaction *transaction)
{
	KerfFamily *family = kerf_digest_get_family(digest, transaction->name);
	KerfShape *shape = &digest->shapes[kerf_shape_hash(transaction) >> (32 - SHAPE_BITS)];
	KerfRoute *route = shape->route;

	digest->last_fold = NULL;
	if (transaction->is_broken) {
		kerf_digest_get_totals(digest, family, transaction->category)->incomplete++;
		return false;
	}
	if (kerf_shape_fits(shape, transaction))
		kerf_shape_add(shape, transaction, &family->tail);
	else
		route = add_new_shape(digest, family, transaction, shape);
	if (!route->is_wanted)
		return false;
	kerf_histogram_add(
		&kerf_digest_get_totals(digest, family, transaction->category)->durations,
		transaction->duration_ns);
	kerf_histogram_add(&route->durations, transaction->duration_ns);
	return true;
}

KerfHistogram kerf_family_merge_durations(const KerfFamily *family)
{
	KerfHistogram all = { 0 };
	GHashTableIter categories;
	gpointer totals;

	kerf_histogram_merge(&all, &family->uncategorized.durations);
	g_hash_table_iter_init(&categories, family->categories);
	while (g_hash_table_iter_next(&categories, NULL, &totals))
		kerf_histogram_merge(&all, &((KerfCategoryTotals *)totals)->durations);
	return all;
}
