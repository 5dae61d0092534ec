/* Numbers and rows as an SQLite file spells them. */
#pragma once

#include <glib.h>

#include "profile/value.h"

#define KERF_VARINT_MAX_BYTES 8

/* Each returns the end of what it wrote. */
static inline uint8_t *kerf_put_big_endian(uint8_t *out, uint64_t value, unsigned bytes)
{
	while (bytes--)
		*out++ = value >> 8 * bytes;
	return out;
}

/* @value is below 2^56, as all sizes and row numbers are. */
static inline uint8_t *kerf_put_varint(uint8_t *out, uint64_t value)
{
	if (value >> 7) {
		for (unsigned shift = (g_bit_storage(value) - 1) / 7 * 7; shift; shift -= 7)
			*out++ = value >> shift | 0x80;
	}
	*out = value & 0x7f;
	return out + 1;
}

/* Lends the record of @cells, which is in @room. An integer from 2^63 on becomes negative. */
const uint8_t *kerf_sqlite_encode_row(GByteArray *room, const KerfValue *cells, size_t count,
				      size_t *size);
