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

static _Noreturn void fail(enum kerf_wire_trouble trouble, const void *bytes, size_t size,
			   uint64_t address)
{
	for (const uint64_t *word = bytes; word < (const uint64_t *)bytes + size / sizeof(*word);
	     word++)
		if (*word - kerf_job->variant.address < kerf_job->variant.bytes.count)
			trouble = KERF_TROUBLE_OWN_ADDRESS;
	kerf_give_up(trouble, 0, address);
}

static bool has_same_registers(bool is_variant, bool may_be_close)
{
	struct kerf_arch_outcome got = kerf_arch_get_outcome(&kerf_arch_after),
				 wanted = kerf_job->outcome;
	const uint8_t *mask = (const uint8_t *)&kerf_job->result_mask;
	const uint8_t *own_mask = is_variant ? (const uint8_t *)&kerf_job->variant.result : mask;

	for (size_t i = 0; i < sizeof(got); i++) {
		((uint8_t *)&got)[i] &= mask[i] & own_mask[i];
		((uint8_t *)&wanted)[i] &= mask[i] & own_mask[i];
	}
	return may_be_close ? kerf_variant_is_close(&got, &wanted, sizeof(got))
			    : kerf_is_same(&got, &wanted, sizeof(got));
}

/* Under a tolerance, the first repetition's pages are kept to hold the variant's against. */
void kerf_check_outcome(bool is_variant)
{
	static bool has_reference;
	bool may_be_close = has_reference && (is_variant || kerf_job->team.threads > 1);
	const uint64_t *hash = KERF_ITEMS(hashes);
	uint8_t *reference = (uint8_t *)KERF_REFERENCE_PLACE;

	if (!has_same_registers(is_variant, may_be_close))
		fail(KERF_TROUBLE_OTHER_REGISTERS, kerf_arch_after.registers.value,
		     kerf_job->variant.result.rax ? sizeof(uint64_t) : 0, 0);
	KERF_EACH(page, page, pages) {
		uint8_t *bytes = (uint8_t *)page->address;

		if (!(page->flags & KERF_PAGE_CHANGES))
			continue;
		kerf_wire_mask_page(kerf_job->masks, page->address, bytes);
		if (XXH3_64bits(bytes, PAGE) != *hash++ &&
		    !(may_be_close && kerf_variant_is_close(bytes, reference, PAGE)))
			fail(KERF_TROUBLE_OTHER_PAGE, bytes, PAGE, page->address);
		if (kerf_job->tolerance > 0 && !has_reference)
			memcpy(reference, bytes, PAGE);
		reference += PAGE;
	}
	has_reference = kerf_job->tolerance > 0;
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
		fail(KERF_TROUBLE_STRAY_WRITE, (const void *)address, PAGE, address);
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
