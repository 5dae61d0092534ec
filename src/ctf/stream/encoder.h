/* The general way to encode values: walks their types, checks everything and says what is wrong. */
#pragma once

#include "ctf/stream/bytes.h"

struct kerf_ctf_encoder {
	struct kerf_ctf_buffer *buffer; /* starts where the packet does, and grows as needed */
	uint64_t at;                    /* in bits; at first, a whole number of bytes */
	const struct kerf_ctf_value *values;
	size_t count, used;
	const char *what, *name; /* for errors: "event", and its name */
	bool byte_is_big_endian; /* the order of the bits in an unfinished byte */
};

bool kerf_ctf_reserve(struct kerf_ctf_buffer *buffer, size_t size);

/* Encodes a struct, or nothing for NULL. Bytes before the encoder's start are never touched. */
bool kerf_ctf_encode(struct kerf_ctf_encoder *encoder, const kerf_ctf_type *type);

/* The same without the struct's own alignment, for fields that continue another struct. */
bool kerf_ctf_encode_fields(struct kerf_ctf_encoder *encoder, const kerf_ctf_type *type);

/* Whether every value was used. */
bool kerf_ctf_encoder_finish(const struct kerf_ctf_encoder *encoder);
