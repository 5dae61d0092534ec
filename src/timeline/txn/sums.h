/* A few sums by key, in the order in which the keys first came. Zeroed, it is empty. */
#pragma once

#include <glib.h>
#include <stdint.h>

#define KERF_MAX_SUMS 512

typedef struct {
	uint64_t key, sum;
} KerfSum;

typedef struct {
	KerfSum *all;
	uint32_t count, capacity;
	uint16_t hints[64]; /* where a key with that hash last was, if it is still there */
} KerfSums;

void kerf_sums_clear(KerfSums *sums);

/* The slow path of kerf_sums_get(). */
KerfSum *kerf_sums_search(KerfSums *sums, uint64_t key, uint16_t *hint);

/* The entry for @key, which is added if it is new. NULL if there are too many. */
static inline KerfSum *kerf_sums_get(KerfSums *sums, uint64_t key)
{
	uint16_t *hint = &sums->hints[key * UINT64_C(0x9e3779b97f4a7c15) >> 58];

	if (*hint < sums->count && sums->all[*hint].key == key)
		return &sums->all[*hint];
	return kerf_sums_search(sums, key, hint);
}
