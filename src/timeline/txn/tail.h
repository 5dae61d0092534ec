/*
 * Where the slowest transactions spend more than the typical one. Causes are summed by ranges of
 * duration, so one pass is enough and any percentile can be asked for afterwards.
 */
#pragma once

#include "timeline/txn/fold.h"

#define KERF_TAIL_BANDS_PER_OCTAVE 16

/* The transactions of about one duration. */
typedef struct {
	uint64_t count;
	GArray *ns; /* uint64_t, in the order of the tail's causes */
} KerfTailBand;

/* Zeroed, it is empty. */
typedef struct {
	KerfSums causes; /* only their keys and their order matter */
	GArray *bands;   /* of KerfTailBand, shortest first */
} KerfTail;

void kerf_tail_clear(KerfTail *tail);
void kerf_tail_add(KerfTail *tail, uint64_t duration_ns, const KerfFold *fold);

/* The same in two parts: a cause's place, and the sums to add to, up to the place @highest. */
uint32_t kerf_tail_find_cause(KerfTail *tail, uint64_t cause);
uint64_t *kerf_tail_count(KerfTail *tail, uint64_t duration_ns, uint32_t highest);
/* For merging: the same for @count transactions of the band at @index. */
uint64_t *kerf_tail_count_band(KerfTail *tail, unsigned index, uint64_t count, uint32_t highest);

/*
 * Each cause's mean among the transactions whose ranks by duration lie from @from to @to, which
 * may be fractions. The result is in the order of the causes.
 */
double *kerf_tail_average(const KerfTail *tail, double from, double to);
