#include "timeline/txn/tail.h"

#define BAND_BITS 4

G_STATIC_ASSERT(1 << BAND_BITS == KERF_TAIL_BANDS_PER_OCTAVE);

void kerf_tail_clear(KerfTail *tail)
{
	for (guint i = 0; tail->bands && i < tail->bands->len; i++)
		g_clear_pointer(&g_array_index(tail->bands, KerfTailBand, i).ns, g_array_unref);
	g_clear_pointer(&tail->bands, g_array_unref);
	kerf_sums_clear(&tail->causes);
}

uint32_t kerf_tail_find_cause(KerfTail *tail, uint64_t cause)
{
	const KerfSum *known;

	/* First, so that it has room. */
	if (!tail->causes.count)
		kerf_sums_get(&tail->causes, KERF_LABEL_OTHER);
	known = kerf_sums_get(&tail->causes, cause);
	return known ? known - tail->causes.all : 0;
}

uint64_t *kerf_tail_count_band(KerfTail *tail, unsigned index, uint64_t count, uint32_t highest)
{
	KerfTailBand *band;

	if (!tail->bands)
		tail->bands = g_array_new(FALSE, TRUE, sizeof(KerfTailBand));
	if (index >= tail->bands->len)
		g_array_set_size(tail->bands, index + 1);
	band = &g_array_index(tail->bands, KerfTailBand, index);
	if (!band->ns)
		band->ns = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	if (highest >= band->ns->len)
		g_array_set_size(band->ns, highest + 1);
	band->count += count;
	return (uint64_t *)band->ns->data;
}

uint64_t *kerf_tail_count(KerfTail *tail, uint64_t duration_ns, uint32_t highest)
{
	unsigned shift = 63 - BAND_BITS - __builtin_clzll(duration_ns | KERF_TAIL_BANDS_PER_OCTAVE);

	return kerf_tail_count_band(
		tail, shift * KERF_TAIL_BANDS_PER_OCTAVE + (duration_ns >> shift), 1, highest);
}

void kerf_tail_add(KerfTail *tail, uint64_t duration_ns, const KerfFold *fold)
{
	uint32_t places[KERF_MAX_SUMS], highest = 0, count = fold->causes.count;
	uint64_t *sums;

	for (uint32_t i = 0; i < count; i++) {
		places[i] = kerf_tail_find_cause(tail, fold->causes.all[i].key);
		highest = MAX(highest, places[i]);
	}
	sums = kerf_tail_count(tail, duration_ns, highest);
	sums[0] += fold->other_ns;
	for (uint32_t i = 0; i < count; i++)
		sums[places[i]] += fold->causes.all[i].sum;
}

double *kerf_tail_average(const KerfTail *tail, double from, double to)
{
	double *means = g_new0(double, tail->causes.count), rank = 0;

	for (guint i = 0; i < tail->bands->len; i++) {
		const KerfTailBand *band = &g_array_index(tail->bands, KerfTailBand, i);
		double count = (double)band->count;
		double within = MIN(rank + count, to) - MAX(rank, from);

		rank += count;
		for (guint cause = 0; within > 0 && cause < band->ns->len; cause++)
			means[cause] += (double)g_array_index(band->ns, uint64_t, cause) / count *
					within / (to - from);
	}
	return means;
}
