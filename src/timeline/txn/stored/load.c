#include "base/cursor.h"
#include "base/error.h"
#include "binary/names/pattern.h"
#include "timeline/txn/stored/stored.h"

#define ALL_BUCKETS (KERF_HISTOGRAM_OCTAVES * KERF_HISTOGRAM_BUCKETS)
#define MAX_BANDS (64 * KERF_TAIL_BANDS_PER_OCTAVE)
#define MAX_LABELS (1 << 22)

typedef struct {
	KerfCursor cursor;
	GArray *labels; /* uint32_t: the reader's, by the file's */
	KerfDigest *digest;
} Loader;

static void require(Loader *loader, bool condition)
{
	loader->cursor.failed |= !condition;
}

static uint64_t take(Loader *loader)
{
	return kerf_cursor_uleb(&loader->cursor);
}

static uint64_t take_up_to(Loader *loader, uint64_t most)
{
	uint64_t number = take(loader);

	require(loader, number <= most);
	return loader->cursor.failed ? 0 : number;
}

/* Of things that take a byte or more each. */
static uint64_t take_count(Loader *loader)
{
	return take_up_to(loader, kerf_cursor_left(&loader->cursor));
}

static uint32_t convert_label(Loader *loader, uint64_t label)
{
	require(loader, label < loader->labels->len);
	return loader->cursor.failed ? 0 : g_array_index(loader->labels, uint32_t, label);
}

static uint32_t take_label(Loader *loader)
{
	return convert_label(loader, take(loader));
}

static KerfPoint take_point(Loader *loader, uint32_t flags)
{
	uint32_t stored = (uint32_t)take_up_to(loader, UINT32_MAX), point = stored & ~flags;

	return kerf_point(convert_label(loader, kerf_point_get_label(point)),
			  kerf_point_get_kind(point)) |
	       (stored & flags);
}

/* Adds it to @into, if that is not NULL, and returns its count. */
static uint64_t take_histogram(Loader *loader, KerfHistogram *into)
{
	KerfHistogram histogram = { .count = take(loader) };
	uint64_t count = histogram.count, index = 0;

	histogram.sum = take(loader);
	histogram.min = take(loader);
	histogram.max = take(loader);
	require(loader, histogram.min <= histogram.max);
	for (uint64_t left = count; left && !loader->cursor.failed; index++) {
		uint64_t octave, amount, *buckets;

		index += take_up_to(loader, ALL_BUCKETS);
		amount = take_up_to(loader, left);
		require(loader, index < ALL_BUCKETS);
		if (loader->cursor.failed)
			break;
		octave = index / KERF_HISTOGRAM_BUCKETS;
		buckets =
			histogram.octaves[octave] ?: kerf_histogram_new_octave(&histogram, octave);
		buckets[index % KERF_HISTOGRAM_BUCKETS] = amount;
		left -= amount;
	}
	if (into && !loader->cursor.failed)
		kerf_histogram_merge(into, &histogram);
	kerf_histogram_clear(&histogram);
	return count;
}

/* Returns the number of intact transactions. */
static uint64_t take_category(Loader *loader, KerfFamily *family)
{
	uint64_t flags = take_up_to(loader, 3);
	KerfCategory category = { flags & 1, flags & 2, take(loader) };
	KerfCategoryTotals *totals = kerf_digest_get_totals(loader->digest, family, category);

	totals->incomplete += take(loader);
	return take_histogram(loader, &totals->durations);
}

static void take_route(Loader *loader, KerfFamily *family)
{
	KerfPoint points[KERF_MAX_SUMS];
	KerfRoute like = { .points = points, .length = take_up_to(loader, KERF_MAX_SUMS) }, *route;

	for (uint32_t i = 0; i < like.length; i++)
		points[i] = take_point(loader, KERF_ROUTE_REPEATED);
	route = kerf_digest_get_route(loader->digest, family, &like);
	take_histogram(loader, &route->durations);
	for (uint64_t left = take_count(loader); left && !loader->cursor.failed; left--) {
		KerfPoint from = take_point(loader, 0), to = take_point(loader, 0);

		take_histogram(loader,
			       kerf_digest_get_segment(loader->digest, route, kerf_join(from, to)));
	}
}

/* Returns the number of transactions in it. */
static uint64_t take_tail(Loader *loader, KerfTail *tail)
{
	uint64_t cause_count = take_up_to(loader, KERF_MAX_SUMS), band_count, total = 0;
	uint32_t places[KERF_MAX_SUMS] = { 0 }, highest = 0;

	for (uint64_t i = 0; i < cause_count; i++) {
		uint32_t from = take_label(loader);

		places[i] = kerf_tail_find_cause(tail, kerf_join(from, take_label(loader)));
		highest = MAX(highest, places[i]);
	}
	band_count = take_up_to(loader, cause_count ? MAX_BANDS : 0);
	for (unsigned index = 0; index < band_count && !loader->cursor.failed; index++) {
		uint64_t count = take_up_to(loader, INT64_MAX - total), *sums;

		if (!count)
			continue;
		sums = kerf_tail_count_band(tail, index, count, highest);
		total += count;
		for (uint64_t i = 0, end = take_up_to(loader, cause_count); i < end; i++)
			sums[places[i]] += take(loader);
	}
	return total;
}

static void take_family(Loader *loader, KerfFamily *family)
{
	uint64_t count = 0;

	for (uint64_t left = take_count(loader); left && !loader->cursor.failed; left--)
		count += take_category(loader, family);
	for (uint64_t left = take_count(loader); left && !loader->cursor.failed; left--)
		take_route(loader, family);
	require(loader, take_tail(loader, &family->tail) == count);
}

static void take_labels(Loader *loader)
{
	uint64_t count = take_up_to(loader, MAX_LABELS);

	for (uint32_t i = 0; i < KERF_FIRST_OWN_LABEL + count && !loader->cursor.failed; i++) {
		uint32_t label = i < KERF_FIRST_OWN_LABEL
					 ? i
					 : kerf_labels_intern(loader->digest->labels,
							      kerf_cursor_string(&loader->cursor));

		g_array_append_val(loader->labels, label);
	}
}

/* Debug information, which is read at the end, may have given a function another name since. */
static void take_actors(Loader *loader, GArray *actors, bool renames)
{
	uint64_t count = take_up_to(loader, actors->len - 1);

	for (guint id = 1; id <= count && !loader->cursor.failed; id++) {
		KerfActor *actor = &g_array_index(actors, KerfActor, id);
		uint64_t label = take_up_to(loader, loader->labels->len - 1);

		if (renames)
			g_array_index(loader->labels, uint32_t, label) = actor->label;
		actor->hits += take(loader);
	}
}

static bool has_right_sum(const uint8_t *data, size_t size)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
	uint8_t sum[KERF_DIGEST_SUM_BYTES];

	g_checksum_update(checksum, data, (gssize)size);
	g_checksum_get_digest(checksum, sum, &(gsize){ sizeof(sum) });
	return memcmp(sum, data + size, sizeof(sum)) == 0;
}

static KerfCursor open_body(GBytes *file)
{
	gsize size;
	const void *data = g_bytes_get_data(file, &size);

	return kerf_cursor(data, size - MIN(size, KERF_DIGEST_SUM_BYTES));
}

bool kerf_digest_check(GBytes *file, const char *uuid, GError **error)
{
	KerfCursor cursor = open_body(file);
	uint64_t version;

	if (!g_str_equal(kerf_cursor_string(&cursor), KERF_DIGEST_MAGIC))
		return kerf_fail(error, "it does not start as a digest");
	version = kerf_cursor_uleb(&cursor);
	if (version != KERF_DIGEST_VERSION)
		return kerf_fail(error,
				 "it has version %" G_GUINT64_FORMAT
				 ", and this Kerf reads version %d",
				 version, KERF_DIGEST_VERSION);
	if (!has_right_sum(cursor.data, cursor.size))
		return kerf_fail(error, "it fails its checksum");
	return g_strcmp0(kerf_cursor_string(&cursor), uuid) == 0 ||
	       kerf_fail(error, "it has another recording's uuid");
}

bool kerf_digest_load(KerfDigest *digest, KerfCast *cast, GBytes *file, const char *names,
		      KerfDigestFacts *facts)
{
	g_autoptr(KerfDigest) unwanted = kerf_digest_new(digest->labels, (KerfDigestOptions){ 0 });
	g_autoptr(GArray) labels = g_array_new(FALSE, FALSE, sizeof(uint32_t));
	Loader loader = { open_body(file), labels, digest };

	kerf_cursor_string(&loader.cursor);
	take(&loader);
	kerf_cursor_string(&loader.cursor);
	facts->until = take(&loader);
	facts->fates.intact = take(&loader);
	facts->fates.incomplete = take(&loader);
	facts->fates.stray = take(&loader);
	facts->unknown_events = take(&loader);
	digest->has_dropped_categories |= take_up_to(&loader, 1);
	digest->has_dropped_segments |= take_up_to(&loader, 1);
	take_labels(&loader);
	take_actors(&loader, cast->hooks, true);
	take_actors(&loader, cast->probes, false);
	while (kerf_cursor_left(&loader.cursor)) {
		uint32_t name = take_label(&loader);
		bool is_wanted =
			!names || kerf_glob_matches(names, kerf_labels_get(digest->labels, name));

		loader.digest = is_wanted ? digest : unwanted;
		take_family(&loader, kerf_digest_get_family(loader.digest, name));
	}
	return !loader.cursor.failed;
}
