/* A thread's private view of its ring, shared by the runtime's C and its assembly. */
#pragma once

#define KERF_WRITER_RING 0
#define KERF_WRITER_LIMIT 8
#define KERF_WRITER_MASK 16
#define KERF_WRITER_DATA 24

#ifndef __ASSEMBLER__

#include "wire/ring.h"

struct kerf_wire_writer {
	struct kerf_wire_ring *ring; /* NULL until the thread has one, and again after fork */
	volatile uint64_t limit;     /* there is room while the ring's head is below it */
	uint64_t mask;
	uint8_t *data;
};

_Static_assert(offsetof(struct kerf_wire_writer, ring) == KERF_WRITER_RING &&
		       offsetof(struct kerf_wire_writer, limit) == KERF_WRITER_LIMIT &&
		       offsetof(struct kerf_wire_writer, mask) == KERF_WRITER_MASK &&
		       offsetof(struct kerf_wire_writer, data) == KERF_WRITER_DATA,
	       "the hooks' assembly relies on this layout");

#endif
