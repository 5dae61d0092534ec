#include "timeline/txn/stored/stored.h"

/* As LEB128. */
static void put(GString *out, uint64_t number)
{
	for (; number > 0x7f; number >>= 7)
		g_string_append_c(out, (char)(number | 0x80));
	g_string_append_c(out, (char)number);
}

static void put_text(GString *out, const char *text)
{
	g_string_append_len(out, text, (gssize)strlen(text) + 1);
}

static void put_pair(GString *out, uint64_t joined)
{
	put(out, (uint32_t)joined);
	put(out, joined >> 32);
}

static void put_histogram(GString *out, const KerfHistogram *histogram)
{
	unsigned next = 0;

	put(out, histogram->count);
	put(out, histogram->sum);
	put(out, histogram->min);
	put(out, histogram->max);
	for (unsigned octave = 0; octave < KERF_HISTOGRAM_OCTAVES; octave++) {
		const uint64_t *buckets = histogram->octaves[octave];

		for (unsigned i = 0; buckets && i < KERF_HISTOGRAM_BUCKETS; i++) {
			unsigned index = octave * KERF_HISTOGRAM_BUCKETS + i;

			if (!buckets[i])
				continue;
			put(out, index - next);
			put(out, buckets[i]);
			next = index + 1;
		}
	}
}

static void put_category(GString *out, const KerfCategoryTotals *totals)
{
	put(out, totals->category.is_set | totals->category.is_signed << 1);
	put(out, totals->category.value);
	put(out, totals->incomplete);
	put_histogram(out, &totals->durations);
}

static void put_route(GString *out, const KerfRoute *route)
{
	put(out, route->length);
	for (uint32_t i = 0; i < route->length; i++)
		put(out, route->points[i]);
	put_histogram(out, &route->durations);
	put(out, route->segments->len);
	for (guint i = 0; i < route->segments->len; i++) {
		put_pair(out, route->edges.all[i].key);
		put_histogram(out, route->segments->pdata[i]);
	}
}

static void put_tail(GString *out, const KerfTail *tail)
{
	guint bands = tail->bands ? tail->bands->len : 0;

	put(out, tail->causes.count);
	for (uint32_t i = 0; i < tail->causes.count; i++)
		put_pair(out, tail->causes.all[i].key);
	put(out, bands);
	for (guint i = 0; i < bands; i++) {
		const KerfTailBand *band = &g_array_index(tail->bands, KerfTailBand, i);

		put(out, band->count);
		if (!band->count)
			continue;
		put(out, band->ns->len);
		for (guint cause = 0; cause < band->ns->len; cause++)
			put(out, g_array_index(band->ns, uint64_t, cause));
	}
}

static void put_family(GString *out, const KerfFamily *family)
{
	GHashTableIter all;
	gpointer item;

	put(out, family->name);
	put(out, 1 + g_hash_table_size(family->categories));
	put_category(out, &family->uncategorized);
	g_hash_table_iter_init(&all, family->categories);
	while (g_hash_table_iter_next(&all, NULL, &item))
		put_category(out, item);
	put(out, g_hash_table_size(family->routes));
	g_hash_table_iter_init(&all, family->routes);
	while (g_hash_table_iter_next(&all, &item, NULL))
		put_route(out, item);
	put_tail(out, &family->tail);
}

static void put_actors(GString *out, const GArray *actors)
{
	put(out, actors->len - 1);
	for (guint id = 1; id < actors->len; id++) {
		put(out, g_array_index(actors, KerfActor, id).label);
		put(out, g_array_index(actors, KerfActor, id).hits);
	}
}

static GByteArray *seal(GString *out)
{
	g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);
	gsize size = out->len, sum_size = KERF_DIGEST_SUM_BYTES;

	g_checksum_update(checksum, (guchar *)out->str, (gssize)size);
	g_string_set_size(out, size + sum_size);
	g_checksum_get_digest(checksum, (guint8 *)out->str + size, &sum_size);
	return g_byte_array_new_take((guint8 *)g_string_free(out, FALSE), size + sum_size);
}

GByteArray *kerf_digest_save(const KerfDigest *digest, const KerfCast *cast,
			     const KerfDigestFacts *facts, const char *uuid)
{
	const GPtrArray *names = digest->labels->names;
	GString *out = g_string_new(NULL);

	put_text(out, KERF_DIGEST_MAGIC);
	put(out, KERF_DIGEST_VERSION);
	put_text(out, uuid);
	put(out, facts->until);
	put(out, facts->fates.intact);
	put(out, facts->fates.incomplete);
	put(out, facts->fates.stray);
	put(out, facts->unknown_events);
	put(out, digest->has_dropped_categories);
	put(out, digest->has_dropped_segments);
	put(out, names->len - KERF_FIRST_OWN_LABEL);
	for (guint label = KERF_FIRST_OWN_LABEL; label < names->len; label++)
		put_text(out, names->pdata[label]);
	put_actors(out, cast->hooks);
	put_actors(out, cast->probes);
	for (guint name = 0; name < digest->families->len; name++)
		if (digest->families->pdata[name])
			put_family(out, digest->families->pdata[name]);
	return seal(out);
}
