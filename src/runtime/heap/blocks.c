#include "runtime/heap/blocks.h"

#include <stdatomic.h>

#include "runtime/system.h"
#include "wire/heap.h"

#define ADDRESS_BITS 47
#define REGION_BITS 26
#define ALIGNMENT_BITS 3
#define SMALL_BITS 4
#define LARGE_BITS 8
#define REGION_COUNT (UINT64_C(2) << (ADDRESS_BITS - REGION_BITS))

/* An entry has the size, the cell, and the address's bits within a large granule. */
#define CELL_SHIFT (LARGE_BITS - ALIGNMENT_BITS)
#define SIZE_SHIFT (CELL_SHIFT + KERF_HEAP_CELL_BITS)

/* No two large blocks start in one granule, so they need a sixteenth of the shadow. */
struct region {
	uint64_t small[1 << (REGION_BITS - SMALL_BITS)];
	uint64_t large[1 << (REGION_BITS - LARGE_BITS)];
	struct region *older;
};

_Atomic uint8_t kerf_rt_block_filter[1 << KERF_RT_FILTER_BITS];
static struct region *_Atomic *regions;
/* Reading all of that table would slow each fork of a process that Kerf has attached to. */
static struct region *_Atomic newest;
static bool uses_filter;

bool kerf_rt_blocks_init(bool are_few)
{
	/* Otherwise every address passes. */
	for (unsigned i = 0; i < 1 << KERF_RT_FILTER_BITS; i++)
		atomic_store_explicit(&kerf_rt_block_filter[i], !are_few, memory_order_relaxed);
	uses_filter = are_few;
	regions = kerf_rt_map_sparse(REGION_COUNT * sizeof(*regions));
	return regions;
}

void kerf_rt_blocks_forget(void)
{
	for (struct region *region; (region = newest);) {
		newest = region->older;
		kerf_rt_syscall(SYS_munmap, region, sizeof(*region));
	}
	if (regions)
		kerf_rt_syscall(SYS_munmap, regions, REGION_COUNT * sizeof(*regions));
	regions = NULL;
}

/* Blocks of 8 bytes may share a small granule. The odd ones have regions of their own. */
static struct region *_Atomic *find_region(uint64_t address)
{
	return &regions[(address >> REGION_BITS << 1 | (address >> ALIGNMENT_BITS & 1)) %
			REGION_COUNT];
}

static struct region *add_region(struct region *_Atomic *place)
{
	struct region *region = kerf_rt_map_sparse(sizeof(*region)), *other = NULL;

	if (!region)
		return NULL;
	if (!atomic_compare_exchange_strong(place, &other, region)) {
		kerf_rt_syscall(SYS_munmap, region, sizeof(*region));
		return other;
	}
	while (!atomic_compare_exchange_weak(&newest, &region->older, region))
		;
	return region;
}

static uint64_t get_offset(uint64_t address)
{
	return address % (1 << REGION_BITS);
}

static uint64_t get_low_bits(uint64_t address)
{
	return address % (1 << LARGE_BITS) >> ALIGNMENT_BITS;
}

/* A full counter stays full. */
static void count_in_filter(uint64_t address, int step)
{
	_Atomic uint8_t *counter = kerf_rt_blocks_filter(address);
	uint8_t count = uses_filter ? *counter : UINT8_MAX;

	while (count != UINT8_MAX && !atomic_compare_exchange_weak(counter, &count, count + step))
		;
}

bool kerf_rt_blocks_put(uint64_t address, struct kerf_rt_block block)
{
	struct region *_Atomic *place = find_region(address);
	struct region *region = *place ?: add_region(place);
	uint64_t entry = block.size << SIZE_SHIFT | (uint64_t)block.cell << CELL_SHIFT |
			 get_low_bits(address);

	if (!region)
		return false;
	if (block.size >> LARGE_BITS)
		region->large[get_offset(address) >> LARGE_BITS] = entry;
	else
		region->small[get_offset(address) >> SMALL_BITS] = entry;
	count_in_filter(address, 1);
	return true;
}

struct kerf_rt_block kerf_rt_blocks_take(uint64_t address)
{
	struct region *region = *find_region(address);
	uint64_t *place, entry;

	if (!region)
		return (struct kerf_rt_block){ 0 };
	/* The large first, so that a heap of them leaves the rest of the shadow untouched. */
	place = &region->large[get_offset(address) >> LARGE_BITS];
	if (!*place || *place % (1 << CELL_SHIFT) != get_low_bits(address))
		place = &region->small[get_offset(address) >> SMALL_BITS];
	entry = *place;
	if (!entry)
		return (struct kerf_rt_block){ 0 };
	*place = 0;
	count_in_filter(address, -1);
	return (struct kerf_rt_block){ entry >> SIZE_SHIFT,
				       (entry >> CELL_SHIFT) % (1 << KERF_HEAP_CELL_BITS) };
}
