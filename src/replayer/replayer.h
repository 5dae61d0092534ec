/*
 * The replayer: a static program with no libc that turns itself into a codelet. It keeps to its own
 * range of addresses and uses no thread-local storage, since the rest belongs to the captured call.
 */
#pragma once

#include <errno.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

#include "arch/replay.h"

#define PAGE KERF_ARCH_PAGE_SIZE

/* Places in its range. Only the first is within reach of the system-call filter's exception. */
#define KERF_PLACE(gibibytes) (KERF_REPLAYER_START + ((uint64_t)(gibibytes) << 30))
#define KERF_STUB_PLACE KERF_PLACE(4)
#define KERF_SCRATCH_PLACE KERF_PLACE(8)
#define KERF_SETTLED_PLACE KERF_PLACE(16)
#define KERF_REFERENCE_PLACE KERF_PLACE(64)
#define KERF_JOB_PLACE KERF_PLACE(256)
#define KERF_CONTENTS_PLACE KERF_PLACE(512)

#define kerf_job ((struct kerf_wire_job *)KERF_JOB_PLACE)
#define KERF_ITEMS(name) ((void *)(KERF_JOB_PLACE + kerf_job->name.offset))
#define KERF_EACH(type, item, name)                                                                \
	for (struct kerf_wire_##type *item = KERF_ITEMS(name),                                     \
				     *item##_end = item + kerf_job->name.count;                    \
	     item < item##_end; item++)

#define KERF_SYSCALL(number, a, b, c, d, e, f, ...)                                                \
	kerf_arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define kerf_syscall(...) KERF_SYSCALL(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

static inline struct kerf_wire_range kerf_intersect(struct kerf_wire_range range,
						    const struct kerf_wire_mapping *mapping)
{
	return (struct kerf_wire_range){ range.start > mapping->start ? range.start
								      : mapping->start,
					 range.end < mapping->end ? range.end : mapping->end };
}

static inline bool kerf_is_same(const void *first, const void *second, size_t size)
{
	const uint8_t *a = first, *b = second;
	uint8_t difference = 0;

	for (size_t i = 0; i < size; i++)
		difference |= a[i] ^ b[i];
	return !difference;
}

/* main.c */
_Noreturn void kerf_give_up(enum kerf_wire_trouble trouble, uint32_t number, uint64_t address);
/* Returns @result, of a system call about @address, unless that failed. */
long kerf_require(long result, uint64_t address);

/* memory.c */
void kerf_memory_map(uint64_t address, uint64_t size, int protection);
void kerf_memory_load(void);
/* Undoes the last repetition. */
void kerf_memory_restore(void);
/* Only after the first check, since it makes absent pages present. */
void kerf_memory_use_huge_pages(void);
void kerf_memory_warm(enum kerf_wire_warmup warmup, bool is_distant);

/* check.c */
void kerf_check_outcome(bool is_variant);
/* That nothing else has changed; and if @is_strict, that no absent page was used. */
void kerf_check_rest(bool is_strict);

/* calls.c */
void kerf_calls_confine(void);
/* For each thread that starts after that. */
void kerf_calls_confine_thread(void);
void kerf_calls_serve(uint32_t number, ucontext_t *context);
void kerf_calls_begin(void);
/* Returns the cycles that went on serving them. */
uint64_t kerf_calls_end(void);

/* variant.c */
void kerf_variant_load(void);
/* Which code the next repetition runs. */
void kerf_variant_choose(bool is_variant);
/* Whether they differ only in floating-point numbers, within the tolerance. */
bool kerf_variant_is_close(const void *first, const void *second, size_t size);

/* team.c */
void kerf_team_start(void);
/* Whether the next repetition gets all the threads, or one. */
void kerf_team_choose(bool is_whole);

/* learn.c */
void kerf_learn_start(void);
/* Returns false if the fault is not for want of a page. */
bool kerf_learn_take_fault(int signal, uint64_t address);
/* Before a system call moves or protects these pages, or else drops their contents. */
void kerf_learn_settle(struct kerf_wire_range range, bool keeps_contents);
/* After the call. */
void kerf_learn_finish(void);
