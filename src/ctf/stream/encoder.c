#include "ctf/stream/encoder.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "ctf/error.h"
#include "ctf/stream/scalar.h"

#define FIRST_CAPACITY 1024

static bool encode(struct kerf_ctf_encoder *encoder, const char *field, const kerf_ctf_type *type);

__attribute__((format(printf, 3, 4))) static bool refuse(const struct kerf_ctf_encoder *encoder,
							 const char *field, const char *format, ...)
{
	char problem[256];
	va_list args;

	va_start(args, format);
	vsnprintf(problem, sizeof(problem), format, args);
	va_end(args);
	return kerf_ctf_fail("%s \"%s\", field \"%s\": %s", encoder->what, encoder->name, field,
			     problem);
}

bool kerf_ctf_reserve(struct kerf_ctf_buffer *buffer, size_t size)
{
	if (size <= buffer->capacity)
		return true;

	size_t capacity = buffer->capacity ? 2 * buffer->capacity : FIRST_CAPACITY;

	if (capacity < size)
		capacity = size;

	uint8_t *bytes = realloc(buffer->bytes, capacity + KERF_CTF_SLACK);

	if (!bytes)
		return kerf_ctf_fail_memory();
	*buffer = (struct kerf_ctf_buffer){ bytes, capacity };
	return true;
}

/* Pads with zeros to @align, and makes room for @bits more. */
static inline bool prepare(struct kerf_ctf_encoder *encoder, unsigned align, uint64_t bits)
{
	uint64_t start = kerf_ctf_align(encoder->at, align);
	size_t from = kerf_ctf_bytes_for(encoder->at), to = kerf_ctf_bytes_for(start);
	size_t size = kerf_ctf_bytes_for(start + bits);

	if (size > encoder->buffer->capacity && !kerf_ctf_reserve(encoder->buffer, size))
		return false;
	if (to > from)
		memset(encoder->buffer->bytes + from, 0, to - from);
	encoder->at = start;
	return true;
}

/* Little-endian fields fill each byte from its lowest bit, big-endian ones from its highest. */
static void put_bits(uint8_t *bytes, uint64_t at, uint64_t value, unsigned bits, bool big_endian)
{
	uint8_t *first = bytes + at / 8;
	unsigned taken = at % 8;
	uint64_t kept = taken ? *first : 0, high = value << (64 - bits), low = high >> (64 - bits);

	kerf_ctf_store(first, big_endian ? kept << 56 | high >> taken : kept | low << taken, 8,
		       big_endian);
	if (taken + bits > 64)
		first[8] = big_endian ? high << (8 - taken) : low >> (64 - taken);
}

static bool put_scalar(struct kerf_ctf_encoder *encoder, const char *field,
		       const kerf_ctf_type *type, uint64_t value)
{
	bool big_endian = kerf_ctf_is_big_endian(type);

	if (!prepare(encoder, type->align, type->bits))
		return false;
	if (encoder->at % 8 && big_endian != encoder->byte_is_big_endian)
		return refuse(encoder, field,
			      "the byte order changes within a byte; align it to 8");
	put_bits(encoder->buffer->bytes, encoder->at, value, type->bits, big_endian);
	encoder->at += type->bits;
	encoder->byte_is_big_endian = big_endian;
	return true;
}

static bool put_bytes(struct kerf_ctf_encoder *encoder, const void *bytes, size_t size)
{
	if (!prepare(encoder, 8, 8 * size))
		return false;
	memcpy(encoder->buffer->bytes + encoder->at / 8, bytes, size);
	encoder->at += 8 * size;
	return true;
}

static const char *kind_name(enum kerf_ctf_value_kind kind)
{
	switch (kind) {
	case KERF_CTF_UNSIGNED:
	case KERF_CTF_SIGNED:
		return "an integer";
	case KERF_CTF_FLOAT:
		return "a float";
	case KERF_CTF_STRING:
		return "a string";
	case KERF_CTF_BYTES:
		return "bytes";
	}
	return "unset";
}

/* The next value, which must be of @kind. KERF_CTF_UNSIGNED stands for either sign. */
static inline const struct kerf_ctf_value *take(struct kerf_ctf_encoder *encoder, const char *field,
						enum kerf_ctf_value_kind kind)
{
	if (encoder->used == encoder->count) {
		refuse(encoder, field, "it has no value; only %zu were given", encoder->count);
		return NULL;
	}

	const struct kerf_ctf_value *value = &encoder->values[encoder->used++];

	if (value->kind == kind || (value->kind == KERF_CTF_SIGNED && kind == KERF_CTF_UNSIGNED))
		return value;
	refuse(encoder, field, "it takes %s, but values[%zu] is %s", kind_name(kind),
	       encoder->used - 1, kind_name(value->kind));
	return NULL;
}

static bool encode_integer(struct kerf_ctf_encoder *encoder, const char *field,
			   const kerf_ctf_type *type)
{
	const struct kerf_ctf_value *value = take(encoder, field, KERF_CTF_UNSIGNED);

	if (!value)
		return false;
	if (kerf_ctf_in_range(kerf_ctf_range_of(type), value))
		return put_scalar(encoder, field, type, value->u);

	bool negative = value->kind == KERF_CTF_SIGNED && value->i < 0;

	return refuse(encoder, field, "%s%" PRIu64 " does not fit in %u %s bits",
		      negative ? "-" : "", negative ? -value->u : value->u, type->bits,
		      type->is_signed ? "signed" : "unsigned");
}

static bool encode_float(struct kerf_ctf_encoder *encoder, const char *field,
			 const kerf_ctf_type *type)
{
	const struct kerf_ctf_value *value = take(encoder, field, KERF_CTF_FLOAT);

	if (!value)
		return false;

	uint64_t bits = value->u;

	if (type->bits == 32 && !kerf_ctf_narrow(value->f, &bits))
		return refuse(encoder, field, "%g does not fit in a 32-bit float", value->f);
	return put_scalar(encoder, field, type, bits);
}

static bool encode_string(struct kerf_ctf_encoder *encoder, const char *field)
{
	const struct kerf_ctf_value *value = take(encoder, field, KERF_CTF_STRING);

	if (!value)
		return false;
	if (!value->s)
		return refuse(encoder, field, "its string is NULL");
	return put_bytes(encoder, value->s, strlen(value->s) + 1);
}

static bool has_bytes_for(const struct kerf_ctf_encoder *encoder, const kerf_ctf_type *element,
			  uint64_t length)
{
	if (element->kind != KERF_CTF_TYPE_INTEGER || element->bits != 8 ||
	    encoder->used == encoder->count)
		return false;

	const struct kerf_ctf_value *value = &encoder->values[encoder->used];

	/* An empty array needs no value, so bytes that are not empty are a later field's. */
	return value->kind == KERF_CTF_BYTES && (length || !value->size);
}

static bool encode_bytes(struct kerf_ctf_encoder *encoder, const char *field,
			 const kerf_ctf_type *element, uint64_t length)
{
	const struct kerf_ctf_value *value = &encoder->values[encoder->used++];
	const uint8_t *bytes = value->bytes;

	if (value->size != length)
		return refuse(encoder, field, "it takes %" PRIu64 " bytes, not %" PRIu32, length,
			      value->size);
	if (!length)
		return true;
	if (!bytes)
		return refuse(encoder, field, "its bytes are NULL");
	if (element->align <= 8 && encoder->at % 8 == 0)
		return put_bytes(encoder, bytes, length);
	for (size_t i = 0; i < length; i++) {
		if (!put_scalar(encoder, field, element, bytes[i]))
			return false;
	}
	return true;
}

static bool encode_elements(struct kerf_ctf_encoder *encoder, const char *field,
			    const kerf_ctf_type *element, uint64_t length)
{
	if (!prepare(encoder, element->start_align, 0))
		return false;
	if (has_bytes_for(encoder, element, length))
		return encode_bytes(encoder, field, element, length);
	for (uint64_t i = 0; i < length; i++) {
		size_t before = encoder->used;

		if (!encode(encoder, field, element))
			return false;
		/* Elements with no leaves take no room, however many there are. */
		if (encoder->used == before)
			break;
	}
	return true;
}

static bool encode_variant(struct kerf_ctf_encoder *encoder, const char *field,
			   const struct kerf_ctf_link *link, const struct kerf_ctf_field *tag,
			   uint64_t value)
{
	for (size_t i = 0; i < tag->type->count; i++) {
		const struct kerf_ctf_label *label = &tag->type->labels[i];
		uint64_t first = label->first, last = label->last;

		/* The wrap-around makes this right for either sign. */
		if (value - first <= last - first)
			return encode(encoder, link->choices[i]->name, link->choices[i]->type);
	}
	return refuse(encoder, field, "the value of its tag \"%s\" has no label", tag->name);
}

static bool encode_linked_fields(struct kerf_ctf_encoder *encoder, const kerf_ctf_type *type)
{
	size_t first_value[type->count];
	bool ok = true;

	for (size_t i = 0; ok && i < type->count; i++) {
		const struct kerf_ctf_field *field = &type->fields[i];
		const struct kerf_ctf_link *link = &type->links[i];

		first_value[i] = encoder->used;
		if (!field->type->reference) {
			ok = encode(encoder, field->name, field->type);
			continue;
		}

		uint64_t value = encoder->values[first_value[link->field]].u;

		if (field->type->kind == KERF_CTF_TYPE_SEQUENCE)
			ok = encode_elements(encoder, field->name, field->type->element, value);
		else
			ok = encode_variant(encoder, field->name, link, &type->fields[link->field],
					    value);
	}
	return ok;
}

bool kerf_ctf_encode_fields(struct kerf_ctf_encoder *encoder, const kerf_ctf_type *type)
{
	if (type->links)
		return encode_linked_fields(encoder, type);
	for (size_t i = 0; i < type->count; i++) {
		if (!encode(encoder, type->fields[i].name, type->fields[i].type))
			return false;
	}
	return true;
}

static bool encode(struct kerf_ctf_encoder *encoder, const char *field, const kerf_ctf_type *type)
{
	switch (type->kind) {
	case KERF_CTF_TYPE_INTEGER:
		return encode_integer(encoder, field, type);
	case KERF_CTF_TYPE_ENUM:
		return encode_integer(encoder, field, type->element);
	case KERF_CTF_TYPE_FLOAT:
		return encode_float(encoder, field, type);
	case KERF_CTF_TYPE_STRING:
		return encode_string(encoder, field);
	case KERF_CTF_TYPE_ARRAY:
		return encode_elements(encoder, field, type->element, type->count);
	default: /* a struct: sequences and variants are only ever reached through their links */
		return kerf_ctf_encode(encoder, type);
	}
}

bool kerf_ctf_encode(struct kerf_ctf_encoder *encoder, const kerf_ctf_type *type)
{
	return !type ||
	       (prepare(encoder, type->start_align, 0) && kerf_ctf_encode_fields(encoder, type));
}

bool kerf_ctf_encoder_finish(const struct kerf_ctf_encoder *encoder)
{
	return encoder->used == encoder->count ||
	       kerf_ctf_fail("%s \"%s\": %zu values were given, but its fields take %zu",
			     encoder->what, encoder->name, encoder->count, encoder->used);
}
