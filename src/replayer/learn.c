/*
 * Learns which pages a call uses, by fetching each from the snapshot at its first fault. Where
 * userfaultfd is refused, pages start out with no access instead.
 */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <signal.h>
#include <sys/ioctl.h>

#include "replayer/replayer.h"

/* Each run of opened pages makes two more mappings, of which the kernel allows 65,530. */
#define MAX_ISLANDS 28000

static long userfault = -1;
static int64_t islands;

/* A bit for each page of the address space, of which only the used parts ever exist. */
static uint8_t *const settled = (uint8_t *)KERF_SETTLED_PLACE;

static bool is_settled(uint64_t page)
{
	return settled[page / PAGE / 8] >> page / PAGE % 8 & 1;
}

static void open_userfault(void)
{
	struct uffdio_api api = { .api = UFFD_API, .features = UFFD_FEATURE_SIGBUS };

	userfault = kerf_syscall(SYS_userfaultfd, UFFD_USER_MODE_ONLY);
	if (userfault >= 0 && kerf_syscall(SYS_ioctl, userfault, UFFDIO_API, &api))
		userfault = -1;
}

static void map_unfetched(const struct kerf_wire_mapping *mapping)
{
	uint64_t start = mapping->start, size = mapping->end - start;
	struct uffdio_register missing = { { start, size }, UFFDIO_REGISTER_MODE_MISSING, 0 };

	if (userfault >= 0) {
		kerf_memory_map(start, size, (int)mapping->protection);
		kerf_require(kerf_syscall(SYS_ioctl, userfault, UFFDIO_REGISTER, &missing), start);
		return;
	}
	/* The parts of a mapping merge again only if it was written before it was split. */
	kerf_memory_map(start, size, PROT_READ | PROT_WRITE);
	kerf_syscall(SYS_madvise, start, size, MADV_NOHUGEPAGE);
	*(volatile uint8_t *)start = 0;
	kerf_require(kerf_syscall(SYS_mprotect, start, size, PROT_NONE), start);
}

void kerf_learn_start(void)
{
	kerf_memory_map(KERF_SETTLED_PLACE, KERF_ARCH_USER_END / PAGE / 8 + PAGE,
			PROT_READ | PROT_WRITE);
	kerf_syscall(SYS_madvise, KERF_SETTLED_PLACE, KERF_ARCH_USER_END / PAGE / 8,
		     MADV_NOHUGEPAGE);
	open_userfault();
	KERF_EACH(mapping, mapping, mappings)
		map_unfetched(mapping);
}

static void fill(uint64_t page, bool is_fetched)
{
	static _Alignas(PAGE) uint8_t bytes[PAGE];
	struct uffdio_copy copy = { .dst = page, .src = (uintptr_t)bytes, .len = PAGE };
	const struct kerf_wire_range *dead = &kerf_job->masks[KERF_MASK_STACK];

	if (!is_fetched || kerf_syscall(SYS_pread64, KERF_CONTENTS_FD, bytes, PAGE, page) != PAGE) {
		/* The stack may have yet to grow this far. */
		if (is_fetched && (page < dead->start || page >= dead->end))
			kerf_give_up(KERF_TROUBLE_ABSENT, 0, page);
		memset(bytes, 0, PAGE);
	}
	if (userfault >= 0) {
		kerf_require(kerf_syscall(SYS_ioctl, userfault, UFFDIO_COPY, &copy), page);
	} else {
		kerf_require(kerf_syscall(SYS_mprotect, page, PAGE, PROT_READ | PROT_WRITE), page);
		memcpy((void *)page, bytes, PAGE);
	}
}

static void settle(const struct kerf_wire_mapping *mapping, uint64_t page, bool keeps_contents)
{
	uint64_t *trace = KERF_ITEMS(trace);

	if (is_settled(page))
		return;
	settled[page / PAGE / 8] |= 1 << page / PAGE % 8;
	islands += 1 - is_settled(page - PAGE) - is_settled(page + PAGE);
	if (keeps_contents) {
		if (kerf_job->result.learned == kerf_job->trace.count)
			kerf_give_up(KERF_TROUBLE_TOO_LARGE, 0, page);
		trace[kerf_job->result.learned++] = page;
		fill(page, true);
	}
	if (userfault < 0 && (!keeps_contents || mapping->protection != (PROT_READ | PROT_WRITE)))
		kerf_require(kerf_syscall(SYS_mprotect, page, PAGE, mapping->protection), page);
	kerf_job->result.beats++;
}

/* Fetches the pages between @page and the nearest one that is open, so that it makes no island. */
static void build_bridge(const struct kerf_wire_mapping *mapping, uint64_t page)
{
	uint64_t below = page, above = page;

	while (below > mapping->start || above + PAGE < mapping->end) {
		if (below > mapping->start && is_settled(below -= PAGE)) {
			for (; below < page; below += PAGE)
				settle(mapping, below, true);
			return;
		}
		if (above + PAGE < mapping->end && is_settled(above += PAGE)) {
			for (; above > page; above -= PAGE)
				settle(mapping, above, true);
			return;
		}
	}
}

bool kerf_learn_take_fault(int signal, uint64_t address)
{
	uint64_t page = address / PAGE * PAGE;

	if (signal != (userfault >= 0 ? SIGBUS : SIGSEGV))
		return false;
	KERF_EACH(mapping, mapping, mappings) {
		if (page < mapping->start || page >= mapping->end || is_settled(page))
			continue;
		if (userfault < 0 && islands >= MAX_ISLANDS)
			build_bridge(mapping, page);
		settle(mapping, page, true);
		return true;
	}
	/* The call has discarded this page, or grown its mapping. */
	if (userfault >= 0)
		fill(page, false);
	return userfault >= 0;
}

void kerf_learn_settle(struct kerf_wire_range range, bool keeps_contents)
{
	KERF_EACH(mapping, mapping, mappings) {
		struct kerf_wire_range part = kerf_intersect(range, mapping);

		for (uint64_t page = part.start; page < part.end; page += PAGE)
			settle(mapping, page, keeps_contents);
	}
}

void kerf_learn_finish(void)
{
	const uint64_t *trace = KERF_ITEMS(trace);
	uint8_t *copies = KERF_ITEMS(team.copies);

	kerf_job->result.outcome = kerf_arch_get_outcome(&kerf_arch_after);
	for (uint64_t i = 0; kerf_job->team.threads && i < kerf_job->result.learned; i++)
		KERF_EACH(mapping, mapping, mappings)
			if (trace[i] >= mapping->start && trace[i] < mapping->end &&
			    mapping->protection & PROT_WRITE)
				memcpy(copies + i * PAGE, (const void *)trace[i], PAGE);
}
