#include "runtime/system.h"

#include <linux/futex.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>

#define NS_PER_SECOND 1000000000
#define WAIT_NS 50000000

_Atomic bool kerf_rt_is_forbidden[KERF_RT_SYSCALL_COUNT];
static ptrdiff_t errno_offset; /* from the thread pointer */

void kerf_rt_system_init(void)
{
	errno_offset = (char *)&errno - kerf_arch_thread_pointer();
}

int kerf_rt_to_libc(long result)
{
	if (!kerf_rt_failed(result))
		return (int)result;
	*(int *)(kerf_arch_thread_pointer() + errno_offset) = (int)-result;
	return -1;
}

void *kerf_rt_map(uint64_t address, size_t size)
{
	int flags = MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED_NOREPLACE : 0);
	long result = kerf_rt_syscall(SYS_mmap, address, size, PROT_READ | PROT_WRITE, flags, -1);

	return kerf_rt_failed(result) ? NULL : (void *)result;
}

void *kerf_rt_map_sparse(size_t size)
{
	long result = kerf_rt_syscall(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1);

	if (kerf_rt_failed(result))
		return NULL;
	kerf_rt_syscall(SYS_madvise, result, size, MADV_NOHUGEPAGE);
	if (!kerf_rt_syscall(SYS_madvise, result, size, MADV_WIPEONFORK))
		return (void *)result;
	kerf_rt_syscall(SYS_munmap, result, size);
	return NULL;
}

bool kerf_rt_is_readable(uint64_t address)
{
	/* The kernel reads the set before it finds that there is no such operation. */
	enum {
		NO_OPERATION = -1
	};

	return address && kerf_rt_syscall(SYS_rt_sigprocmask, NO_OPERATION, address, NULL,
					  sizeof(uint64_t)) == -EINVAL;
}

uint64_t kerf_rt_block_signals(void)
{
	uint64_t all = UINT64_MAX, old = 0;

	kerf_rt_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof(all));
	return old;
}

void kerf_rt_set_signal_mask(uint64_t mask)
{
	kerf_rt_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

void kerf_rt_futex_wait(_Atomic uint32_t *word, uint32_t expected)
{
	struct timespec timeout = { .tv_nsec = WAIT_NS };

	kerf_rt_syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout);
}

void kerf_rt_futex_wake(_Atomic uint32_t *word)
{
	kerf_rt_syscall(SYS_futex, word, FUTEX_WAKE, 1);
}

uint64_t kerf_rt_read_clock(int clock)
{
	struct timespec now = { 0 };

	kerf_rt_syscall(SYS_clock_gettime, clock, &now);
	return (uint64_t)now.tv_sec * NS_PER_SECOND + now.tv_nsec;
}

void kerf_rt_copy(void *to, const void *from, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((char *)to)[i] = ((const char *)from)[i];
}

void kerf_rt_zero(void *memory, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((char *)memory)[i] = 0;
}

size_t kerf_rt_length(const char *text)
{
	size_t length = 0;

	while (text[length])
		length++;
	return length;
}

void kerf_rt_append(char *buffer, size_t size, const char *text)
{
	size_t used = kerf_rt_length(buffer);

	while (*text && used + 1 < size)
		buffer[used++] = *text++;
	buffer[used] = '\0';
}

char *kerf_rt_skip_prefix(const char *text, const char *prefix)
{
	while (*prefix)
		if (*text++ != *prefix++)
			return NULL;
	return (char *)text;
}
