/*
 * The live blocks of this process, by address. An address has one owner at a time, so this takes no
 * lock: it is a shadow of the heap, mapped as that is touched. A forked child finds it empty.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define KERF_RT_MAX_BLOCK_BYTES ((UINT64_C(1) << 37) - 1)
#define KERF_RT_FILTER_BITS 15

struct kerf_rt_block {
	uint64_t size;
	uint32_t cell; /* 0 if there is no such block */
};

/* With few blocks, most addresses can be ruled out without touching the shadow. */
extern _Atomic uint8_t kerf_rt_block_filter[1 << KERF_RT_FILTER_BITS];

static inline _Atomic uint8_t *kerf_rt_blocks_filter(uint64_t address)
{
	return &kerf_rt_block_filter[address * UINT64_C(0x9e3779b97f4a7c15) >>
				     (64 - KERF_RT_FILTER_BITS)];
}

bool kerf_rt_blocks_init(bool are_few);
void kerf_rt_blocks_forget(void);

/* Fails if there is no memory. */
bool kerf_rt_blocks_put(uint64_t address, struct kerf_rt_block block);
struct kerf_rt_block kerf_rt_blocks_take(uint64_t address);
