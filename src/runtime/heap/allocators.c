/*
 * Only realloc holds state while the allocator runs, since operator new may throw through its hook.
 * None reads the hook afterwards: Kerf may have detached meanwhile.
 */
#include "runtime/heap/allocators.h"

#include "runtime/heap/sums.h"

static inline uint64_t run(const struct kerf_wire_hook *hook, uint64_t a, uint64_t b, uint64_t c)
{
	return ((uint64_t(*)(uint64_t, uint64_t, uint64_t))(hook + 1))(a, b, c);
}

static inline void note_block(uint64_t address, uint64_t size, enum kerf_wire_allocator allocator,
			      const void *frame)
{
	struct kerf_rt_allocating *self = &kerf_rt_allocating;

	/* It may have come from another allocator, which has counted it. */
	if (!address || (self->last && address - self->last <= self->last_size))
		return;
	self->last = address;
	self->last_size = size;
	self->until_sample -= (int64_t)size + KERF_RT_SAMPLE_SURCHARGE;
	if (__builtin_expect(self->until_sample < 0 ||
				     size + KERF_RT_SAMPLE_SURCHARGE >= KERF_HEAP_SAMPLE_BYTES / 2,
			     0))
		kerf_rt_heap_add(allocator, frame);
}

static inline struct kerf_rt_block take_block(uint64_t address)
{
	return address && *kerf_rt_blocks_filter(address) ? kerf_rt_heap_take(address)
							  : (struct kerf_rt_block){ 0 };
}

/* Another thread may have freed this one's latest block, and got the address itself. */
static inline bool is_latest(uint64_t address, struct kerf_rt_block block)
{
	return address == kerf_rt_allocating.last && block.cell == kerf_rt_allocating.last_cell;
}

uint64_t kerf_rt_allocate(uint64_t a, uint64_t b, uint64_t c, const struct kerf_wire_hook *hook)
{
	enum kerf_wire_allocator allocator = hook->tag;
	uint64_t size = a, address;

	if (allocator == KERF_ALLOCATOR_CALLOC)
		size = a * b;
	else if (allocator == KERF_ALLOCATOR_MEMALIGN || allocator == KERF_ALLOCATOR_ALIGNED_ALLOC)
		size = b;
	kerf_rt_allocating.last = 0;
	address = run(hook, a, b, c);
	note_block(address, size, allocator, __builtin_frame_address(0));
	return address;
}

uint64_t kerf_rt_allocate_into(uint64_t *place, uint64_t alignment, uint64_t size,
			       const struct kerf_wire_hook *hook)
{
	uint64_t failure;

	kerf_rt_allocating.last = 0;
	failure = run(hook, (uintptr_t)place, alignment, size);
	if (!(int)failure)
		note_block(*place, size, KERF_ALLOCATOR_POSIX_MEMALIGN, __builtin_frame_address(0));
	return failure;
}

uint64_t kerf_rt_reallocate(uint64_t old, uint64_t b, uint64_t c, const struct kerf_wire_hook *hook)
{
	enum kerf_wire_allocator allocator = hook->tag;
	uint64_t count = allocator == KERF_ALLOCATOR_REALLOCARRAY ? c : 1, address;
	struct kerf_rt_block block = take_block(old);
	struct kerf_rt_resized *resized = &kerf_rt_allocating.resized;

	if (block.cell)
		*resized = (struct kerf_rt_resized){ old, block, is_latest(old, block) };
	kerf_rt_allocating.last = 0;
	address = run(hook, old, b, c);
	if (block.cell)
		kerf_rt_heap_end_resizing(address || !b || !count);
	note_block(address, b * count, allocator, __builtin_frame_address(0));
	return address;
}

uint64_t kerf_rt_free(uint64_t address, uint64_t b, uint64_t c, const struct kerf_wire_hook *hook)
{
	struct kerf_rt_block block = take_block(address);

	if (block.cell)
		kerf_rt_heap_remove(address, block, is_latest(address, block));
	return run(hook, address, b, c);
}
