#include "timeline/txn/route.h"

void kerf_route_read(KerfRoute *route, const KerfFold *fold, KerfPoint room[KERF_MAX_SUMS])
{
	route->points = room;
	route->length = fold->is_overgrown ? 0 : fold->visits.count;
	for (uint32_t i = 0; i < route->length; i++)
		room[i] = (KerfPoint)fold->visits.all[i].key |
			  (fold->visits.all[i].sum > 1 ? KERF_ROUTE_REPEATED : 0);
}

static void histogram_free(gpointer histogram)
{
	kerf_histogram_clear(histogram);
	g_free(histogram);
}

KerfRoute *kerf_route_new(const KerfRoute *like)
{
	KerfRoute *route = g_new0(KerfRoute, 1);

	route->points = g_memdup2(like->points, like->length * sizeof(KerfPoint));
	route->length = like->length;
	route->segments = g_ptr_array_new_with_free_func(histogram_free);
	return route;
}

void kerf_route_free(KerfRoute *route)
{
	if (!route)
		return;
	kerf_histogram_clear(&route->durations);
	kerf_sums_clear(&route->edges);
	g_ptr_array_unref(route->segments);
	g_free(route->points);
	g_free(route);
}

guint kerf_route_hash(gconstpointer route)
{
	const KerfRoute *self = route;
	guint hash = 0;

	for (uint32_t i = 0; i < self->length; i++)
		hash = (hash ^ self->points[i]) * 0x9e3779b1u + 1;
	return hash;
}

gboolean kerf_route_equal(gconstpointer a, gconstpointer b)
{
	const KerfRoute *first = a, *second = b;

	for (uint32_t i = 0; first->length == second->length && i < first->length; i++)
		if (first->points[i] != second->points[i])
			return false;
	return first->length == second->length;
}

KerfHistogram *kerf_route_get_segment(KerfRoute *route, uint64_t key, bool has_room)
{
	const KerfSum *edge = kerf_sums_get(&route->edges, key);
	guint index = edge ? edge - route->edges.all : G_MAXUINT;

	if (index == route->segments->len && has_room)
		g_ptr_array_add(route->segments, g_new0(KerfHistogram, 1));
	return index < route->segments->len ? route->segments->pdata[index] : NULL;
}

unsigned kerf_route_add_segments(KerfRoute *route, const KerfFold *fold, bool has_room)
{
	guint before = route->segments->len;

	for (uint32_t i = 0; i < fold->segments.count; i++) {
		const KerfSum *segment = &fold->segments.all[i];
		KerfHistogram *durations = kerf_route_get_segment(route, segment->key, has_room);

		if (durations)
			kerf_histogram_add(durations, segment->sum);
	}
	return route->segments->len - before;
}

static uint32_t get_label(const KerfRoute *route, uint32_t index)
{
	return kerf_point_get_label(route->points[index] & ~KERF_ROUTE_REPEATED);
}

char *kerf_route_format(const KerfRoute *route, const KerfLabels *labels)
{
	GString *text =
		g_string_new(route->length ? NULL : kerf_labels_get(labels, KERF_LABEL_OTHER));

	for (uint32_t i = 0; i < route->length; i++)
		g_string_append_printf(text, "%s%s%s", i ? " > " : "",
				       kerf_labels_get(labels, get_label(route, i)),
				       route->points[i] & KERF_ROUTE_REPEATED ? "*" : "");
	return g_string_free(text, FALSE);
}

bool kerf_route_contains(const KerfRoute *route, const GArray *labels, bool from_start)
{
	guint found = 0;

	for (uint32_t i = 0;
	     i < route->length && found < labels->len && (found || !i || !from_start); i++)
		found += get_label(route, i) == g_array_index(labels, uint32_t, found);
	return found == labels->len;
}

static bool is_among(const GArray *labels, KerfPoint point)
{
	for (guint i = 0; i < labels->len; i++)
		if (g_array_index(labels, uint32_t, i) == kerf_point_get_label(point))
			return true;
	return false;
}

void kerf_route_conflate(const KerfTransaction *transaction, const GArray *labels, KerfFold *fold)
{
	kerf_fold_reset(fold);
	for (uint32_t i = 0; i < transaction->step_count; i++)
		if (!i || i == transaction->step_count - 1 ||
		    is_among(labels, transaction->steps[i].point))
			kerf_fold_add(fold, &transaction->steps[i], 1);
	for (uint32_t i = 0; i < fold->visits.count; i++)
		fold->visits.all[i].sum = 1;
}
