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

static KerfTailBand *get_band(KerfTail *tail, uint64_t ns)
{
	unsigned shift = 63 - BAND_BITS - __builtin_clzll(ns | KERF_TAIL_BANDS_PER_OCTAVE);
	unsigned index = shift * KERF_TAIL_BANDS_PER_OCTAVE + (ns >> shift);
	KerfTailBand *band;

	if (!tail->bands) {
		tail->bands = g_array_new(FALSE, TRUE, sizeof(KerfTailBand));
		/* First, so that it has room. */
		kerf_sums_get(&tail->causes, KERF_LABEL_OTHER);
	}
	if (index >= tail->bands->len)
		g_array_set_size(tail->bands, index + 1);
	band = &g_array_index(tail->bands, KerfTailBand, index);
	if (!band->ns)
		band->ns = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint64_t)), 1);
	return band;
}

void kerf_tail_add(KerfTail *tail, uint64_t duration_ns, const KerfFold *fold)
{
	KerfTailBand *band = get_band(tail, duration_ns);

	band->count++;
	g_array_index(band->ns, uint64_t, 0) += fold->other_ns;
	for (uint32_t i = 0; i < fold->causes.count; i++) {
		const KerfSum *known = kerf_sums_get(&tail->causes, fold->causes.all[i].key);
		guint index = known ? known - tail->causes.all : 0;

		if (index >= band->ns->len)
			g_array_set_size(band->ns, index + 1);
		g_array_index(band->ns, uint64_t, index) += fold->causes.all[i].sum;
	}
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
