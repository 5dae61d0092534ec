#include "runtime/hooks/counters.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "runtime/system.h"

/* Programs that use select() stay below this. */
#define HIGH_DESCRIPTOR 1024

/* Out of the way of the program's own, which should get the numbers that they always do. */
static long move_up(long fd)
{
	struct rlimit files = { 0 };
	long moved;

	kerf_rt_syscall(SYS_getrlimit, RLIMIT_NOFILE, &files);
	moved = kerf_rt_syscall(SYS_fcntl, fd, F_DUPFD_CLOEXEC,
				files.rlim_cur / 2 > HIGH_DESCRIPTOR ? HIGH_DESCRIPTOR
								     : files.rlim_cur * 3 / 4);
	kerf_rt_syscall(SYS_close, fd);
	return moved;
}

static void unmap(struct perf_event_mmap_page *page)
{
	kerf_rt_syscall(SYS_munmap, page, KERF_ARCH_PAGE_SIZE);
}

/* NULL unless the kernel lets the thread read that counter itself. */
static struct perf_event_mmap_page *map(int fd)
{
	long result = kerf_rt_syscall(SYS_mmap, 0, KERF_ARCH_PAGE_SIZE, PROT_READ, MAP_SHARED, fd);
	struct perf_event_mmap_page *page = (void *)result;

	if (kerf_rt_failed(result))
		return NULL;
	if (page->cap_user_rdpmc)
		return page;
	unmap(page);
	return NULL;
}

/* A mapping keeps its event alive, so then the program has no descriptor of ours to close. */
static void try_mapping(struct kerf_rt_counters *counters, const struct perf_event_attr *attrs)
{
	struct perf_event_mmap_page *pages[KERF_MAX_COUNTERS];
	unsigned mapped = 0;

	while (mapped < counters->count && attrs[mapped].type != PERF_TYPE_SOFTWARE &&
	       (pages[mapped] = map(counters->all[mapped].fd)))
		mapped++;
	counters->are_mapped = mapped == counters->count;
	for (unsigned i = 0; i < mapped; i++) {
		if (!counters->are_mapped) {
			unmap(pages[i]);
			continue;
		}
		kerf_rt_syscall(SYS_close, counters->all[i].fd);
		counters->all[i].page = pages[i];
	}
}

bool kerf_rt_counters_open(struct kerf_rt_counters *counters,
			   const struct kerf_wire_settings *settings)
{
	counters->are_mapped = false;
	for (counters->count = 0;
	     counters->count < settings->counter_count && counters->count < KERF_MAX_COUNTERS;
	     counters->count++) {
		long fd = kerf_rt_syscall(SYS_perf_event_open, &settings->counters[counters->count],
					  0, -1, counters->count ? counters->all[0].fd : -1,
					  PERF_FLAG_FD_CLOEXEC);

		if (fd < 0 || (fd = move_up(fd)) < 0) {
			kerf_rt_counters_close(counters);
			return false;
		}
		counters->all[counters->count].fd = (int)fd;
	}
	/* A counter that joins a running group would wait for the next switch to start. */
	kerf_rt_syscall(SYS_ioctl, counters->all[0].fd, PERF_EVENT_IOC_ENABLE);
	try_mapping(counters, settings->counters);
	return true;
}

void kerf_rt_counters_close(struct kerf_rt_counters *counters)
{
	for (; counters->count; counters->count--) {
		if (counters->are_mapped)
			unmap(counters->all[counters->count - 1].page);
		else
			kerf_rt_syscall(SYS_close, counters->all[counters->count - 1].fd);
	}
}

static bool read_mapped(const volatile struct perf_event_mmap_page *page, uint64_t *uncounted_ns,
			uint64_t *total)
{
	uint32_t version, index;

	/* The kernel changes the page when it switches threads. */
	do {
		unsigned unused_bits;

		version = page->lock;
		index = page->index;
		unused_bits = (64 - page->pmc_width) % 64;
		*uncounted_ns = page->time_enabled - page->time_running;
		*total = page->offset;
		if (index)
			*total += (int64_t)(kerf_arch_read_counter(index - 1) << unused_bits) >>
				  unused_bits;
	} while (page->lock != version);
	return index;
}

static bool read_group(struct kerf_rt_counters *counters, uint64_t *totals)
{
	struct {
		uint64_t count, enabled_ns, running_ns;
		uint64_t totals[KERF_MAX_COUNTERS];
	} group;
	long size = (3 + counters->count) * (long)sizeof(uint64_t);

	group.count = 0;
	/* The program has closed them, and their numbers may soon be its own. */
	if (kerf_rt_syscall(SYS_read, counters->all[0].fd, &group, size) != size ||
	    group.count != counters->count) {
		counters->count = 0;
		return false;
	}
	totals[0] = group.enabled_ns - group.running_ns;
	for (unsigned i = 0; i < counters->count; i++)
		totals[1 + i] = group.totals[i];
	return true;
}

bool kerf_rt_counters_read(struct kerf_rt_counters *counters,
			   uint64_t totals[1 + KERF_MAX_COUNTERS])
{
	if (!counters->count || !counters->are_mapped)
		return counters->count && read_group(counters, totals);
	for (unsigned i = 0; i < counters->count; i++)
		if (!read_mapped(counters->all[i].page, totals, &totals[1 + i]))
			return false;
	return true;
}
