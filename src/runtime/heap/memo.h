/*
 * Finds a thread's stack again without walking it. A walk depends only on where it starts and on a
 * word or two of each frame, so a memo holds those words, and checking them proves the same stack.
 */
#pragma once

#include "arch/walk.h"
#include "wire/heap.h"

#define KERF_RT_MEMO_SLOTS (1 << 15)
#define KERF_RT_MEMO_WORDS (1 << 19)
#define KERF_RT_MEMO_READS (3 * KERF_HEAP_MAX_FRAMES)
#define KERF_RT_KNOWN_CODE_BITS 11

struct kerf_rt_read {
	const uint64_t *address;
	uint64_t value;
};

/* One thread's. It starts zeroed, and is large, but is touched only as it fills. */
struct kerf_rt_memos {
	struct kerf_walk_source source;
	uint64_t frame_pointer; /* where a memo can read it */
	uint32_t unloads;
	uint32_t count, words_used;
	uint64_t own_low,
		own_high; /* the part of the thread's own stack that is known to be there */

	/* Where the last search ended: the key to store under, and the reads that led there. */
	uint64_t key;
	uint32_t known_reads;

	/* The last walk. */
	struct kerf_arch_registers registers;
	struct kerf_rt_read
		saved[KERF_UNWIND_SAVED_COUNT]; /* which count only if a frame uses them */
	uint64_t readable_page;
	bool is_cut, is_unrepeatable;
	uint32_t frame_count, read_count;
	uint64_t frames[KERF_HEAP_MAX_FRAMES];
	struct kerf_rt_read reads[KERF_RT_MEMO_READS];

	struct kerf_rt_known_code {
		uint64_t address;
		struct kerf_walk_code code;
	} known[1 << KERF_RT_KNOWN_CODE_BITS];
	uint32_t slots[KERF_RT_MEMO_SLOTS]; /* 1 + an offset in @words */
	uint64_t words[KERF_RT_MEMO_WORDS];
};

static inline uint64_t kerf_rt_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

/* Call it when a thread first takes them. */
void kerf_rt_memos_adopt(struct kerf_rt_memos *memos);

/* What was stored for the stack of the caller of the function with that @frame, or 0. */
uint32_t kerf_rt_memos_find(struct kerf_rt_memos *memos, const void *frame);
/* After a search that failed, fills in the frames. */
void kerf_rt_memos_walk(struct kerf_rt_memos *memos, const void *frame);
/* After that walk. */
void kerf_rt_memos_store(struct kerf_rt_memos *memos, uint32_t value);
