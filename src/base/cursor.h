/*
 * Bounds-checked reading of untrusted little-endian bytes. A read past the end yields zero and
 * sets @failed for good, so a caller may read a whole record and check once.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

typedef struct {
	const uint8_t *data;
	size_t size;
	size_t offset;
	bool failed;
} KerfCursor;

static inline KerfCursor kerf_cursor(const void *data, size_t size)
{
	return (KerfCursor){ .data = data, .size = size };
}

static inline size_t kerf_cursor_left(const KerfCursor *cursor)
{
	return cursor->failed ? 0 : cursor->size - cursor->offset;
}

/* Lends the next @size bytes, or returns NULL. */
static inline const void *kerf_cursor_take(KerfCursor *cursor, size_t size)
{
	if (cursor->failed || size > cursor->size - cursor->offset) {
		cursor->failed = true;
		return NULL;
	}
	cursor->offset += size;
	return cursor->data + cursor->offset - size;
}

/* An unsigned integer of @size bytes, at most 8. */
static inline uint64_t kerf_cursor_uint(KerfCursor *cursor, size_t size)
{
	const void *bytes = kerf_cursor_take(cursor, size);
	uint64_t value = 0;

	if (bytes)
		memcpy(&value, bytes, size);
	return value;
}

static inline uint32_t kerf_cursor_u32(KerfCursor *cursor)
{
	return (uint32_t)kerf_cursor_uint(cursor, 4);
}

static inline uint64_t kerf_cursor_u64(KerfCursor *cursor)
{
	return kerf_cursor_uint(cursor, 8);
}

/* Lends a NUL-terminated string; "" after a failure. */
static inline const char *kerf_cursor_string(KerfCursor *cursor)
{
	size_t left = kerf_cursor_left(cursor);
	size_t length = left ? strnlen((const char *)cursor->data + cursor->offset, left) : 0;
	const char *text = kerf_cursor_take(cursor, length + 1);

	return text ? text : "";
}

static inline uint64_t kerf_cursor_leb128(KerfCursor *cursor, bool is_signed)
{
	uint64_t value = 0;
	unsigned shift = 0;
	uint64_t byte;

	do {
		byte = kerf_cursor_uint(cursor, 1);
		if (shift < 64) {
			value |= (byte & 0x7f) << shift;
			shift += 7;
		}
	} while (byte & 0x80);
	if (is_signed && shift < 64 && (byte & 0x40))
		value |= ~UINT64_C(0) << shift;
	return value;
}

static inline uint64_t kerf_cursor_uleb(KerfCursor *cursor)
{
	return kerf_cursor_leb128(cursor, false);
}

static inline int64_t kerf_cursor_sleb(KerfCursor *cursor)
{
	return (int64_t)kerf_cursor_leb128(cursor, true);
}
