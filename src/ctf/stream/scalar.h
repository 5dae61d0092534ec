/* Which values an integer or a float takes, and as what bits. Both ways of encoding use this. */
#pragma once

#include <math.h>
#include <string.h>

#include "ctf/model.h"

struct kerf_ctf_range {
	int64_t least;
	uint64_t most;
};

static inline struct kerf_ctf_range kerf_ctf_range_of(const kerf_ctf_type *integer)
{
	uint64_t all = UINT64_MAX >> (64 - integer->bits);

	if (integer->is_signed)
		return (struct kerf_ctf_range){ -(int64_t)(all / 2) - 1, all / 2 };
	return (struct kerf_ctf_range){ 0, all };
}

/* False for what is no integer. */
static inline bool kerf_ctf_in_range(struct kerf_ctf_range range,
				     const struct kerf_ctf_value *value)
{
	if (value->kind == KERF_CTF_UNSIGNED)
		return value->u <= range.most;
	return value->kind == KERF_CTF_SIGNED &&
	       (value->i < 0 ? value->i >= range.least : value->u <= range.most);
}

/* Rounds @value to 32 bits. False if that would make it infinite. */
static inline bool kerf_ctf_narrow(double value, uint64_t *bits)
{
	float narrow = (float)value;
	uint32_t word;

	memcpy(&word, &narrow, sizeof(word));
	*bits = word;
	return !isinf(narrow) || isinf(value);
}
