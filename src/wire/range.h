#pragma once

#include <stdint.h>

/* The end is not part of it. */
struct kerf_wire_range {
	uint64_t start, end;
};
