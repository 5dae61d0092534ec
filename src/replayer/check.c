/* Holds a repetition to the outcome that the call had in the program. */
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "replayer/replayer.h"

#define PAGES_PER_LOOK 4096

static const uint8_t zeros[PAGE];

/* Walks the pages in step with rising addresses. */
struct finder {
	const struct kerf_wire_page *page, *end;
	const uint8_t *contents;
};

void kerf_check_outcome(void)
{
	struct kerf_arch_outcome outcome = kerf_arch_get_outcome(&kerf_arch_after);
	const uint64_t *hash = KERF_ITEMS(hashes);

	if (!kerf_is_same(&outcome, &kerf_job->outcome, sizeof(outcome)))
		kerf_give_up(KERF_TROUBLE_OTHER_REGISTERS, 0, 0);
	KERF_EACH(page, page, pages) {
		if (!(page->flags & KERF_PAGE_CHANGES))
			continue;
		kerf_wire_mask_page(kerf_job->masks, page->address, (uint8_t *)page->address);
		if (XXH3_64bits((const void *)page->address, PAGE) != *hash++)
			kerf_give_up(KERF_TROUBLE_OTHER_PAGE, 0, page->address);
	}
}

static const struct kerf_wire_page *find(struct finder *finder, uint64_t address)
{
	for (; finder->page < finder->end && finder->page->address < address; finder->page++)
		finder->contents += finder->page->flags & KERF_PAGE_HELD ? PAGE : 0;
	return finder->page < finder->end && finder->page->address == address ? finder->page : NULL;
}

static bool is_remapped(uint64_t address)
{
	KERF_EACH(range, range, remapped)
		if (address >= range->start && address < range->end)
			return true;
	return false;
}

static void check_present(struct finder *finder, uint64_t address, bool is_writable, bool is_strict)
{
	const struct kerf_wire_range *dead = &kerf_job->masks[KERF_MASK_STACK];
	const struct kerf_wire_page *page = find(finder, address);
	bool is_held = page && page->flags & KERF_PAGE_HELD;

	if ((page && page->flags & KERF_PAGE_CHANGES) ||
	    (address >= dead->start && address + PAGE <= dead->end))
		return;
	if (!page && is_strict && !is_remapped(address))
		kerf_give_up(KERF_TROUBLE_ABSENT, 0, address);
	if (is_writable &&
	    !kerf_is_same((const void *)address, is_held ? finder->contents : zeros, PAGE))
		kerf_give_up(KERF_TROUBLE_STRAY_WRITE, 0, address);
}

/* Even reading a page makes it present. */
void kerf_check_rest(bool is_strict)
{
	static uint8_t is_present[PAGES_PER_LOOK];
	struct finder finder = { KERF_ITEMS(pages), NULL, (const uint8_t *)KERF_CONTENTS_PLACE };

	finder.end = finder.page + kerf_job->pages.count;
	KERF_EACH(mapping, mapping, final_mappings) {
		for (uint64_t at = mapping->start; at < mapping->end; at += PAGES_PER_LOOK * PAGE) {
			uint64_t count = (mapping->end - at) / PAGE;

			count = count < PAGES_PER_LOOK ? count : PAGES_PER_LOOK;
			kerf_require(kerf_syscall(SYS_mincore, at, count * PAGE, is_present), at);
			for (uint64_t i = 0; i < count; i++)
				if (is_present[i] & 1)
					check_present(&finder, at + i * PAGE,
						      mapping->protection & PROT_WRITE, is_strict);
			kerf_job->result.beats++;
		}
	}
}
