/* Applying a plan to a module in which no other thread runs. */
#pragma once

#include <stdbool.h>

#include "wire/plan.h"

struct kerf_rt_patching {
	uint8_t *stubs;   /* to unmap with the module; NULL if there was no room */
	int error;        /* an errno, or 0 */
	uint32_t skipped; /* patches whose place held other bytes, such as a breakpoint */
};

/* @start and @end are where the module lies in memory. */
void kerf_rt_place_stubs(const struct kerf_wire_plan *plan, uint64_t bias, uint64_t start,
			 uint64_t end, struct kerf_rt_patching *result);

/* Writes the jumps to the stubs in @result, or takes them out again. Returns an errno, or 0. */
int kerf_rt_rewrite_code(const struct kerf_wire_plan *plan, uint64_t bias, bool applies,
			 struct kerf_rt_patching *result);
