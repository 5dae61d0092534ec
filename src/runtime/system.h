/*
 * What the runtime needs in place of libc. Once it has joined a session it calls no libc function:
 * any of them may be hooked, take a lock, or use vector registers that the interrupted code relies
 * on.
 */
#pragma once

#include <errno.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>

#include "arch/cpu.h"

#define KERF_RT_SYSCALL_COUNT 512

/* The system calls for which the program's own seccomp filters may end it. */
extern _Atomic bool kerf_rt_is_forbidden[KERF_RT_SYSCALL_COUNT];

#define KERF_RT_SYSCALL(number, a, b, c, d, e, f, ...)                                             \
	kerf_arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
/* One that the program itself asked for. */
#define kerf_rt_syscall_for_program(...) KERF_RT_SYSCALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
/* One of the runtime's own. List each new kind in sandbox.c. */
#define kerf_rt_syscall(number, ...)                                                               \
	(kerf_rt_is_forbidden[number] ? -EPERM : kerf_rt_syscall_for_program(number, ##__VA_ARGS__))

static inline bool kerf_rt_failed(long result)
{
	return result < 0 && result > -4096;
}

/* Call once, from the constructor. */
void kerf_rt_system_init(void);
/* Turns a system call's result into libc's, for a function that stands in for one of libc's. */
int kerf_rt_to_libc(long result);

/* Private zeroed memory, exactly at @address unless that is 0. NULL on failure. */
void *kerf_rt_map(uint64_t address, size_t size);
/* The same for a table of which little is touched. A forked child finds it zeroed. */
void *kerf_rt_map_sparse(size_t size);

/* The linker's names for where the runtime begins and ends. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _end[] __attribute__((visibility("hidden")));

static inline bool kerf_rt_is_in_runtime(uint64_t address)
{
	return address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_end;
}

/* Whether reading the word at @address would succeed. Costs a system call. */
bool kerf_rt_is_readable(uint64_t address);

/* Blocks every signal, and returns the mask to restore. */
uint64_t kerf_rt_block_signals(void);
void kerf_rt_set_signal_mask(uint64_t mask);

/* Waits a short while at most, so that the caller can check that Kerf still lives. */
void kerf_rt_futex_wait(_Atomic uint32_t *word, uint32_t expected);
void kerf_rt_futex_wake(_Atomic uint32_t *word);

uint64_t kerf_rt_read_clock(int clock);

void kerf_rt_copy(void *to, const void *from, size_t size);
void kerf_rt_zero(void *memory, size_t size);
size_t kerf_rt_length(const char *text);
/* Appends as much of @text as fits in @size bytes. */
void kerf_rt_append(char *buffer, size_t size, const char *text);
/* What follows @prefix in @text, or NULL. */
char *kerf_rt_skip_prefix(const char *text, const char *prefix);

/* Makes *@used at least @count. */
static inline void kerf_rt_raise(_Atomic uint32_t *used, uint32_t count)
{
	for (uint32_t old = *used; old < count && !atomic_compare_exchange_weak(used, &old, count);)
		;
}
