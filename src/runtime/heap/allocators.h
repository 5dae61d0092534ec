/*
 * What stubs jump to in place of an allocator's functions. None of those has more than three
 * arguments, and a stub's hook comes as the fourth. The function's own code follows that.
 */
#pragma once

#include "wire/plan.h"

uint64_t kerf_rt_allocate(uint64_t a, uint64_t b, uint64_t c, const struct kerf_wire_hook *hook);
uint64_t kerf_rt_allocate_into(uint64_t *place, uint64_t alignment, uint64_t size,
			       const struct kerf_wire_hook *hook);
uint64_t kerf_rt_reallocate(uint64_t old, uint64_t b, uint64_t c,
			    const struct kerf_wire_hook *hook);
uint64_t kerf_rt_free(uint64_t address, uint64_t b, uint64_t c, const struct kerf_wire_hook *hook);
