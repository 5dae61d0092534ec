/* The call's memory: setting it up, putting it back, and what the caches hold of it. */
#include "replayer/replayer.h"

#define MADV_COLLAPSE_PAGES 25
#define CONFUSING_BRANCHES 65536
#define HUGE_PAGE (UINT64_C(2) << 20)

void kerf_memory_map(uint64_t address, uint64_t size, int protection)
{
	kerf_require(kerf_syscall(SYS_mmap, address, size, protection,
				  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | MAP_NORESERVE, -1),
		     address);
}

/* Visits each part of the first mappings that is in @range. */
static void visit_mappings(struct kerf_wire_range range,
			   void (*visit)(struct kerf_wire_range, const struct kerf_wire_mapping *))
{
	KERF_EACH(mapping, mapping, mappings) {
		struct kerf_wire_range part = kerf_intersect(range, mapping);

		if (part.start < part.end)
			visit(part, mapping);
	}
}

static void map_empty(struct kerf_wire_range part, const struct kerf_wire_mapping *mapping)
{
	(void)mapping;
	kerf_memory_map(part.start, part.end - part.start, PROT_READ | PROT_WRITE);
	kerf_syscall(SYS_madvise, part.start, part.end - part.start, MADV_NOHUGEPAGE);
}

static void protect(struct kerf_wire_range part, const struct kerf_wire_mapping *mapping)
{
	if (mapping->protection != (PROT_READ | PROT_WRITE))
		kerf_require(kerf_syscall(SYS_mprotect, part.start, part.end - part.start,
					  mapping->protection),
			     part.start);
}

/* Gives @advice on each run of the pages whose @flags are @wanted. */
static void advise_runs(uint32_t flags, uint32_t wanted, int advice)
{
	struct kerf_wire_range run = { 0 };

	KERF_EACH(page, page, pages) {
		if ((page->flags & flags) != wanted)
			continue;
		if (page->address != run.end) {
			if (run.end)
				kerf_syscall(SYS_madvise, run.start, run.end - run.start, advice);
			run.start = page->address;
		}
		run.end = page->address + PAGE;
	}
	if (run.end)
		kerf_syscall(SYS_madvise, run.start, run.end - run.start, advice);
}

static void refill(uint32_t any_flags)
{
	const uint8_t *contents = (const uint8_t *)KERF_CONTENTS_PLACE;

	KERF_EACH(page, page, pages) {
		if (!(page->flags & KERF_PAGE_HELD))
			continue;
		if (page->flags & any_flags)
			memcpy((void *)page->address, contents, PAGE);
		contents += PAGE;
	}
}

void kerf_memory_load(void)
{
	const struct kerf_wire_range all = { 0, UINT64_MAX };

	visit_mappings(all, map_empty);
	advise_runs(KERF_PAGE_HELD, KERF_PAGE_HELD, MADV_POPULATE_WRITE);
	refill(KERF_PAGE_HELD);
	visit_mappings(all, protect);
}

void kerf_memory_restore(void)
{
	KERF_EACH(range, range, remapped) {
		kerf_syscall(SYS_munmap, range->start, range->end - range->start);
		visit_mappings(*range, map_empty);
	}
	refill(KERF_PAGE_CHANGES | KERF_PAGE_REMAPPED);
	/* A page that had no contents must fault again, as it did in the program. */
	advise_runs(KERF_PAGE_HELD | KERF_PAGE_REMAPPED, 0, MADV_DONTNEED);
	KERF_EACH(range, range, remapped)
		visit_mappings(*range, protect);
}

void kerf_memory_use_huge_pages(void)
{
	KERF_EACH(mapping, mapping, mappings) {
		uint64_t last_block = 0;

		if (!mapping->has_huge_pages)
			continue;
		kerf_syscall(SYS_madvise, mapping->start, mapping->end - mapping->start,
			     MADV_HUGEPAGE);
		KERF_EACH(page, page, pages) {
			uint64_t block = page->address / HUGE_PAGE * HUGE_PAGE;

			if (block != last_block && page->flags & KERF_PAGE_HELD &&
			    block >= mapping->start && block + HUGE_PAGE <= mapping->end) {
				kerf_syscall(SYS_madvise, block, HUGE_PAGE, MADV_COLLAPSE_PAGES);
				last_block = block;
			}
		}
	}
}

static void touch(uint64_t address, uint64_t size)
{
	for (uint64_t at = 0; at < size; at += KERF_ARCH_CACHE_LINE)
		(void)*(volatile const uint8_t *)(address + at);
}

static void evict(uint64_t page)
{
	for (uint64_t at = 0; at < PAGE; at += KERF_ARCH_CACHE_LINE)
		kerf_arch_evict_line((const void *)(page + at));
}

/* A predictor that has learnt this very call's branches by heart would flatter it. */
static void confuse_branch_predictor(void)
{
	static uint64_t random = 1;
	static volatile uint64_t taken;

	for (unsigned i = 0; i < CONFUSING_BRANCHES; i++) {
		random = random * UINT64_C(6364136223846793005) + 1;
		if (random >> 63)
			taken++;
	}
}

static void fill_private_caches(void)
{
	static bool is_mapped;
	uint64_t size = 2 * kerf_job->private_cache_bytes;

	if (!is_mapped) {
		kerf_memory_map(KERF_SCRATCH_PLACE, size, PROT_READ | PROT_WRITE);
		memset((void *)KERF_SCRATCH_PLACE, 1, size);
		is_mapped = true;
	}
	touch(KERF_SCRATCH_PLACE, size);
}

void kerf_memory_warm(enum kerf_wire_warmup warmup, bool is_distant)
{
	const uint64_t *trace = KERF_ITEMS(trace);

	if (warmup == KERF_WARMUP_WARM)
		return;
	for (uint64_t i = 0; i < kerf_job->trace.count; i++) {
		if (warmup == KERF_WARMUP_TRACE)
			touch(trace[i], PAGE);
		else
			evict(trace[i]);
	}
	/* As other code would, between two calls. */
	confuse_branch_predictor();
	if (is_distant || warmup == KERF_WARMUP_COLD)
		fill_private_caches();
}
