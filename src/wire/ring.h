/*
 * A thread's ring: 16-byte slots that the thread fills and the collector drains.
 *
 * The thread reserves slots by one unlocked add to @head, which a signal cannot split, and writes
 * the tag last. The collector stops at a zero tag, and zeroes what it has read.
 */
#pragma once

#define KERF_SLOT_SIZE 16
#define KERF_SLOT_SP 8
#define KERF_SLOT_TAG 12

#define KERF_TAG_KIND 0xf0000000
#define KERF_TAG_ENTER 0x10000000  /* the number is a hook's id */
#define KERF_TAG_EXIT 0x20000000   /* matched to its entry by the stack pointer */
#define KERF_TAG_UNWIND 0x30000000 /* an exception or a cancellation left the innermost call */
#define KERF_TAG_GAP 0x40000000    /* the next slot holds the ring's total of dropped events */
#define KERF_TAG_SAMPLE 0x50000000 /* a kerf_wire_sample follows, then that number of addresses */
#define KERF_TAG_THUNK 0x60000000  /* the next slot holds that thunk's return address */
#define KERF_TAG_PROBE 0x70000000  /* the number is a hook's id, as for the next */
#define KERF_TAG_SCOPE 0x80000000
#define KERF_TAG_SCOPE_END 0x90000000 /* its argument is the scope's token */
#define KERF_TAG_READING 0xa0000000   /* its argument is as in reading.h */
/* These three have a heap cell in place of the stack pointer. */
#define KERF_TAG_CELL 0xb0000000 /* names its stack, laid out as a sample */
#define KERF_TAG_ALLOCATION                                                                        \
	0xc0000000               /* the number is the allocator; an address and a size follow */
#define KERF_TAG_FREE 0xd0000000 /* likewise */

#define KERF_TAG_TAIL_CALL 0x08000000 /* it shares its exit with the call before it */
#define KERF_TAG_ARGUMENT 0x04000000  /* the next slot holds an argument */
#define KERF_TAG_NO_EXIT 0x02000000   /* its return is not hooked */
#define KERF_TAG_CLOSES 0x02000000    /* of a probe: a transaction ends or pauses there */
#define KERF_TAG_BOUND 0x01000000     /* for --rusage: it may begin or end a transaction */
#define KERF_TAG_NUMBER 0x00ffffff

#ifndef __ASSEMBLER__

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

#define KERF_RING_COUNT 4096
#define KERF_CACHE_LINE 64
#define KERF_APART 256 /* further than prefetchers take a line's neighbours along */
#define KERF_THREAD_NAME_SIZE 16
#define KERF_SAMPLE_MAX_FRAMES 4096
#define KERF_BLOCK_RECORD_SIZE (UINT64_C(3) * KERF_SLOT_SIZE)

struct kerf_wire_slot {
	uint64_t value; /* the time in a record's first slot, and its payload in the second */
	uint32_t sp;    /* the low bits of the address of the call's return address */
	_Atomic uint32_t tag;
};

enum kerf_wire_sample_flag {
	KERF_SAMPLE_CUT = 1,
	KERF_SAMPLE_IDLE = 2, /* the thread was spinning */
	KERF_SAMPLE_WAIT = 4, /* the weight is no CPU time, but a wait for something outside */
};

struct kerf_wire_sample {
	uint32_t space;         /* the modules that were loaded, as the collector last named them */
	uint32_t user_weight;   /* sampling periods spent at this stack */
	uint32_t kernel_weight; /* and in the kernel below it */
	uint32_t flags;
};

/*
 * Laid out as glibc's robust mutex and linked into the owner's robust list, so that the kernel
 * sets FUTEX_OWNER_DIED in @word however the thread ends: return, exec, crash or SIGKILL.
 */
struct kerf_wire_life {
	_Atomic uint32_t word;
	uint32_t unused[5];
	void *previous;
	void *next;
};

enum kerf_wire_ring_state {
	KERF_RING_FREE,
	KERF_RING_CLAIMED, /* a thread is filling in its identity */
	KERF_RING_LIVE,
};

struct kerf_wire_ring {
	/* Written by the thread. Positions count bytes and never wrap. */
	_Alignas(KERF_APART) _Atomic uint64_t head;
	_Atomic uint64_t dropped_events;
	_Atomic uint64_t last_drop_time;
	_Atomic uint64_t dropped_samples;

	/* Written by the collector. */
	_Alignas(KERF_APART) _Atomic uint64_t tail;
	_Atomic uint32_t is_waiting; /* a futex that the thread sets when it waits for room */

	_Alignas(KERF_CACHE_LINE) _Atomic uint32_t state;
	uint32_t pid, tid;
	uint32_t space;
	uint64_t address; /* of its data, in the thread's process */
	_Atomic uint64_t
		mapped; /* how much of that takes no page fault; 0 before its first event */
	_Atomic uint64_t cpu_ns;
	_Atomic uint64_t ended_at; /* 0 unless the thread ended in good order */
	char name[KERF_THREAD_NAME_SIZE];
	struct kerf_wire_life life;
};

_Static_assert(sizeof(struct kerf_wire_slot) == KERF_SLOT_SIZE &&
		       sizeof(struct kerf_wire_sample) == KERF_SLOT_SIZE &&
		       offsetof(struct kerf_wire_slot, sp) == KERF_SLOT_SP &&
		       offsetof(struct kerf_wire_slot, tag) == KERF_SLOT_TAG &&
		       offsetof(struct kerf_wire_ring, head) == 0,
	       "the hooks' assembly relies on this layout");

static inline uint64_t kerf_wire_sample_size(uint64_t frames)
{
	return (2 + (frames + 1) / 2) * KERF_SLOT_SIZE;
}

#endif
