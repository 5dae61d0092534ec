/* Traced calls. The functions that the hooks call are declared in arch/hooks.h. */
#pragma once

#include "arch/hooks.h"

static inline bool kerf_rt_is_thunk(uint64_t address)
{
	return address - (uintptr_t)kerf_arch_thunks < sizeof(kerf_arch_thunks);
}

static inline uint64_t kerf_rt_thunk_return(uint64_t address)
{
	return kerf_rt_thunk_returns[(address - (uintptr_t)kerf_arch_thunks) / KERF_THUNK_SIZE];
}

/* If @slot holds a thunk, puts the real return address there and returns true. */
static inline bool kerf_rt_restore_return(uint64_t *slot)
{
	if (!kerf_rt_is_thunk(*slot))
		return false;
	*slot = kerf_rt_thunk_return(*slot);
	return true;
}

/* If @sp holds a thunk, because a traced function made a tail call, ends that call early. */
void kerf_rt_leave_thunk(uint64_t *sp);
