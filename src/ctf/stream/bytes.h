/* A growing buffer, and storing integers in it. */
#pragma once

#include <endian.h>
#include <string.h>

#include "ctf/model.h"

/* Allocated beyond the capacity, so that an integer of any size is stored as one word. */
#define KERF_CTF_SLACK 8

struct kerf_ctf_buffer {
	uint8_t *bytes;
	size_t capacity;
};

static inline bool kerf_ctf_is_big_endian(const kerf_ctf_type *scalar)
{
	return (scalar->byte_order ?: scalar->trace->byte_order) == KERF_CTF_BIG_ENDIAN;
}

/* Stores the low @size bytes of @value, and clobbers what follows them, up to 8 bytes in all. */
static inline void kerf_ctf_store(uint8_t *at, uint64_t value, unsigned size, bool big_endian)
{
	value = big_endian ? htobe64(value << (64 - 8 * size)) : htole64(value);
	memcpy(at, &value, sizeof(value));
}

static inline uint64_t kerf_ctf_align(uint64_t position, uint64_t align)
{
	return (position + align - 1) & ~(align - 1);
}

static inline size_t kerf_ctf_bytes_for(uint64_t bits)
{
	return (bits + 7) / 8;
}
