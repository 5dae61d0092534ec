/*
 * The fast way to encode an event. A class whose leaves are whole bytes with no padding, and which
 * has no sequence or variant, is compiled to one step for each value. A plan reports no errors: it
 * gives up, and leaves the event to the general encoder.
 */
#pragma once

#include "ctf/stream/bytes.h"
#include "ctf/stream/scalar.h"

struct kerf_ctf_step {
	struct kerf_ctf_range range;
	uint8_t kind; /* KERF_CTF_TYPE_INTEGER, _FLOAT or _STRING */
	uint8_t size; /* in bytes; 1 for a string, its terminator */
	bool big_endian;
};

struct kerf_ctf_plan {
	size_t count;
	size_t size; /* of the event with its header, if every string is empty */
	bool integers_only;
	struct kerf_ctf_step steps[];
};

/* Sets the class's plan if it can have one. Fails only when memory runs out. */
bool kerf_ctf_make_plan(kerf_ctf_event_class *event_class);

/* These return the end of what they stored at @at, or NULL. There is room for the plan's size. */
static inline uint8_t *kerf_ctf_run_integers(const struct kerf_ctf_plan *plan, uint8_t *at,
					     const struct kerf_ctf_value *values)
{
	const struct kerf_ctf_step *step = plan->steps, *end = step + plan->count;

	for (; step < end; step++, values++) {
		unsigned size = step->size;

		if (!kerf_ctf_in_range(step->range, values))
			return NULL;
		kerf_ctf_store(at, values->u, size, step->big_endian);
		at += size;
	}
	return at;
}

/* The text of strings may take @spare bytes more. */
uint8_t *kerf_ctf_run_plan(const struct kerf_ctf_plan *plan, uint8_t *at,
			   const struct kerf_ctf_value *values, size_t spare);
