#include "timeline/txn/sums.h"

#define FIRST_CAPACITY 8

void kerf_sums_clear(KerfSums *sums)
{
	g_free(sums->all);
	*sums = (KerfSums){ 0 };
}

KerfSum *kerf_sums_search(KerfSums *sums, uint64_t key, uint16_t *hint)
{
	uint32_t index = 0;

	while (index < sums->count && sums->all[index].key != key)
		index++;
	if (index == KERF_MAX_SUMS)
		return NULL;
	if (index == sums->capacity) {
		sums->capacity = MAX(2 * index, FIRST_CAPACITY);
		sums->all = g_renew(KerfSum, sums->all, sums->capacity);
	}
	if (index == sums->count)
		sums->all[sums->count++] = (KerfSum){ key, 0 };
	*hint = index;
	return &sums->all[index];
}
