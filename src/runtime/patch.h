/* Applying a plan to a module in which no thread runs yet. */
#pragma once

#include "wire/plan.h"

struct kerf_rt_patching {
	uint8_t *stubs;   /* to unmap with the module; NULL if there was no room */
	int error;        /* an errno, or 0 */
	uint32_t skipped; /* patches whose place held other bytes, such as a breakpoint */
};

/* @start and @end are where the module lies in memory. */
void kerf_rt_apply_plan(const struct kerf_wire_plan *plan, uint64_t bias, uint64_t start,
			uint64_t end, struct kerf_rt_patching *result);
