#include "runtime/locking.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "runtime/session.h"
#include "runtime/system.h"

/* Each line of /proc/self/maps begins START-END, in hex. */
struct line {
	uint64_t bounds[2];
	unsigned field;
};

/* Returns true at the end of a line. */
static bool parse(struct line *line, char c)
{
	if (line->field < 2 && (c == '-' || c == ' '))
		line->field++;
	else if (line->field < 2)
		line->bounds[line->field] =
			line->bounds[line->field] * 16 + (c <= '9' ? c - '0' : c - 'a' + 10);
	return c == '\n';
}

static bool is_programs(uint64_t address)
{
	bool is_kernels = (int64_t)address < 0;

	return !is_kernels && address != (uintptr_t)kerf_rt_session &&
	       !kerf_rt_is_in_runtime(address);
}

static long lock_range(uint64_t start, uint64_t end, int flags)
{
	long result = kerf_rt_syscall(SYS_mlock2, start, end - start, MLOCK_ONFAULT);

	/* Like mlockall, this passes over pages that cannot be brought in. */
	if (!result && !(flags & MCL_ONFAULT))
		kerf_rt_syscall(SYS_mlock2, start, end - start, 0);
	return result;
}

static long lock_mappings(long maps, int flags)
{
	struct line line = { 0 };
	char text[64] = "";
	long length, result = 0;

	while (!result && (length = kerf_rt_syscall(SYS_read, maps, text, sizeof(text))) > 0) {
		for (long i = 0; i < length && !result; i++) {
			if (!parse(&line, text[i]))
				continue;
			if (is_programs(line.bounds[0]))
				result = lock_range(line.bounds[0], line.bounds[1], flags);
			line = (struct line){ 0 };
		}
	}
	return result;
}

static long open_maps(void)
{
	if (kerf_rt_is_forbidden[SYS_read] || kerf_rt_is_forbidden[SYS_close] ||
	    kerf_rt_is_forbidden[SYS_mlock2])
		return -EPERM;
	return kerf_rt_syscall(SYS_openat, AT_FDCWD, "/proc/self/maps", O_RDONLY | O_CLOEXEC);
}

int kerf_rt_mlockall(int flags)
{
	long maps = (flags & ~(MCL_FUTURE | MCL_ONFAULT)) == MCL_CURRENT ? open_maps() : -1;
	long result;

	if (maps < 0)
		return kerf_rt_to_libc(kerf_rt_syscall_for_program(SYS_mlockall, flags));
	kerf_rt_syscall(SYS_munlockall);
	result = lock_mappings(maps, flags);
	kerf_rt_syscall(SYS_close, maps);
	if (result)
		kerf_rt_syscall(SYS_munlockall);
	else if (flags & MCL_FUTURE)
		result = kerf_rt_syscall_for_program(SYS_mlockall, flags & ~MCL_CURRENT);
	return kerf_rt_to_libc(result);
}

/* The flags that apply to new mappings, which only a new mapping can tell. */
static int find_future_flags(void)
{
	void *page = kerf_rt_map(0, KERF_ARCH_PAGE_SIZE);
	uint8_t is_resident = 0;
	int flags = 0;

	if (!page)
		return 0;
	if (kerf_rt_syscall(SYS_madvise, page, KERF_ARCH_PAGE_SIZE, MADV_DONTNEED) == -EINVAL) {
		kerf_rt_syscall(SYS_mincore, page, KERF_ARCH_PAGE_SIZE, &is_resident);
		flags = is_resident & 1 ? MCL_FUTURE : MCL_FUTURE | MCL_ONFAULT;
	}
	kerf_rt_syscall(SYS_munmap, page, KERF_ARCH_PAGE_SIZE);
	return flags;
}

int kerf_rt_postpone_locking(void)
{
	int flags = find_future_flags();

	if (flags)
		kerf_rt_syscall(SYS_mlockall, MCL_FUTURE | MCL_ONFAULT);
	return flags;
}

void kerf_rt_resume_locking(int flags, long mapping, uint64_t size)
{
	if (!flags)
		return;
	if (!kerf_rt_failed(mapping))
		kerf_rt_syscall(SYS_munlock, mapping, size);
	kerf_rt_syscall(SYS_mlockall, flags);
}
