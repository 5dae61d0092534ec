#include "query/file/record.h"

/* Serial types. Those from 1 to 6 are integers of growing widths. */
enum {
	TYPE_NULL = 0,
	TYPE_REAL = 7,
	TYPE_ZERO = 8,  /* and the next is one */
	TYPE_TEXT = 13, /* plus twice its length */
};

/* It writes eight bytes, whatever it keeps. */
static inline uint8_t *put_number(uint8_t *out, uint64_t bits, unsigned bytes)
{
	bits = GUINT64_TO_BE(bits << (64 - 8 * bytes));
	return (uint8_t *)memcpy(out, &bits, sizeof(bits)) + bytes;
}

/* Returns its serial type. */
static unsigned put_integer(uint8_t **out, int64_t value)
{
	static const uint8_t widths[] = { 0, 1, 2, 3, 4, 6, 8 };
	static const uint8_t types_by_bytes[] = { 1, 2, 3, 4, 5, 5, 6, 6 };
	unsigned type = types_by_bytes[g_bit_storage(value < 0 ? ~value : value) / 8];

	if (value == 0 || value == 1)
		return TYPE_ZERO + value;
	*out = put_number(*out, value, widths[type]);
	return type;
}

/* The header starts with its own size, which counts those bytes too. */
static uint8_t *put_header_before(uint8_t *body, const uint8_t *types, size_t length)
{
	uint8_t prefix[KERF_VARINT_MAX_BYTES];
	size_t bytes = 1;

	while ((size_t)(kerf_put_varint(prefix, length + bytes) - prefix) > bytes)
		bytes++;
	memmove(body - length, types, length);
	return memcpy(body - length - bytes, prefix, bytes);
}

const uint8_t *kerf_sqlite_encode_row(GByteArray *room, const KerfValue *cells, size_t count,
				      size_t *size)
{
	size_t header_room = (count + 1) * KERF_VARINT_MAX_BYTES;
	size_t needed = header_room + count * sizeof(uint64_t), lengths[count];
	uint8_t *types, *body, *start;

	for (size_t i = 0; i < count; i++)
		needed += lengths[i] =
			cells[i].kind == KERF_VALUE_STRING ? strlen(cells[i].string) : 0;
	if (room->len < needed)
		g_byte_array_set_size(room, needed);
	types = room->data;
	body = room->data + header_room;
	for (size_t i = 0; i < count; i++) {
		if (cells[i].kind == KERF_VALUE_STRING) {
			types = kerf_put_varint(types, TYPE_TEXT + 2 * lengths[i]);
			body = mempcpy(body, cells[i].string, lengths[i]);
		} else if (cells[i].kind == KERF_VALUE_REAL) {
			*types++ = TYPE_REAL;
			body = put_number(body, cells[i].uint, sizeof(double));
		} else {
			*types++ = cells[i].kind == KERF_VALUE_NULL
					   ? TYPE_NULL
					   : put_integer(&body, cells[i].sint);
		}
	}
	start = put_header_before(room->data + header_room, room->data, types - room->data);
	*size = body - start;
	return start;
}
