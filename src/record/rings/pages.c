#include "record/rings/pages.h"

#include <sys/uio.h>

#include "arch/cpu.h"

/* Each page costs this process microseconds, so a ring is mapped only as fast as it fills. */
#define LEAD_FACTOR 4
#define LEAST_LEAD (UINT64_C(256) << 10)
#define PAGES_AT_ONCE 256

/* Reading a byte of a page faults it in there. Fails where ptrace would. */
static bool touch_in_process(const KerfRing *ring, uint64_t from, size_t count)
{
	struct iovec remote[PAGES_AT_ONCE];
	char bytes[PAGES_AT_ONCE];

	for (size_t i = 0; i < count; i++)
		remote[i] = (struct iovec){
			(void *)(ring->shared->address + from + i * KERF_ARCH_PAGE_SIZE), 1
		};
	return process_vm_readv((pid_t)ring->thread->pid, &(struct iovec){ bytes, count }, 1,
				remote, count, 0) == (ssize_t)count;
}

bool kerf_ring_map_ahead(KerfRing *ring)
{
	uint64_t wanted = MIN(LEAD_FACTOR * MIN(ring->tail, ring->size) + LEAST_LEAD, ring->size);
	uint64_t mapped = ring->mapped < wanted ? ring->shared->mapped : 0;
	uint64_t from = MAX(mapped - mapped % KERF_ARCH_PAGE_SIZE, ring->mapped);
	size_t count = mapped && from < wanted ? (wanted - from) / KERF_ARCH_PAGE_SIZE : 0;

	count = MIN(count, PAGES_AT_ONCE);
	ring->mapped = from + count * KERF_ARCH_PAGE_SIZE;
	if (!count)
		return false;
	/* Where that is refused, pages that exist are at least quick for the thread to map. */
	for (uint64_t at = from; at < ring->mapped; at += KERF_ARCH_PAGE_SIZE)
		(void)*(volatile uint8_t *)(ring->data + at);
	ring->is_out_of_reach = ring->is_out_of_reach || !touch_in_process(ring, from, count);
	if (!ring->is_out_of_reach)
		ring->shared->mapped = ring->mapped;
	return count == PAGES_AT_ONCE;
}
