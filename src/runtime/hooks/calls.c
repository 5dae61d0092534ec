#include "runtime/hooks/calls.h"

#include "runtime/emit.h"
#include "runtime/session.h"
#include "runtime/system.h"

/* Past this, probing would get slow. Calls from further places are counted but not timed. */
#define MAX_THUNKS_USED (KERF_THUNK_COUNT / 4 * 3)

/* A hash table in which an entry's index is its thunk. Entries are only ever added. */
_Atomic uint64_t kerf_rt_thunk_returns[KERF_THUNK_COUNT];
static _Atomic uint32_t thunks_used;

/* Returns -1 if the pool is full. */
static int64_t find_thunk(uint64_t return_address, bool *is_new)
{
	for (uint64_t probe = return_address >> KERF_THUNK_HASH_SHIFT;;
	     probe += KERF_THUNK_PROBE_STEP) {
		uint32_t index = probe % KERF_THUNK_COUNT;
		uint64_t found = kerf_rt_thunk_returns[index];

		if (!found && thunks_used >= MAX_THUNKS_USED)
			return -1;
		if (!found && atomic_compare_exchange_strong(&kerf_rt_thunk_returns[index], &found,
							     return_address)) {
			thunks_used++;
			*is_new = true;
			return index;
		}
		if (found == return_address)
			return index;
	}
}

/* Any page but the stack's own may have been unmapped since the last look. */
static bool can_follow(uint64_t pointer, uint64_t size, const uint64_t *sp)
{
	for (uint64_t page = pointer / KERF_ARCH_PAGE_SIZE;
	     page <= (pointer + size - 1) / KERF_ARCH_PAGE_SIZE; page++)
		if (page != (uintptr_t)sp / KERF_ARCH_PAGE_SIZE &&
		    !kerf_rt_is_readable(page * KERF_ARCH_PAGE_SIZE))
			return false;
	return pointer + size > pointer;
}

/* Fails if the argument is a pointer that leads nowhere. */
static bool read_argument(const struct kerf_wire_hook *hook, const struct kerf_arch_entry *entry,
			  const uint64_t *sp, uint64_t *value)
{
	unsigned unused_bits = 64 - 8 * hook->argument_bytes;

	*value = kerf_arch_argument(entry, sp, hook->argument_slot);
	if (hook->argument_by_reference) {
		uint64_t pointer = *value;

		if (!can_follow(pointer, hook->argument_bytes, sp))
			return false;
		kerf_rt_copy(value, (const void *)pointer, hook->argument_bytes);
	}
	*value <<= unused_bits;
	*value = hook->argument_is_signed ? (uint64_t)((int64_t)*value >> unused_bits)
					  : *value >> unused_bits;
	return true;
}

const void *kerf_rt_on_enter(const struct kerf_wire_hook *hook, struct kerf_arch_entry *entry,
			     const uint64_t *sp)
{
	uint32_t tag = hook->tag;
	uint64_t argument = 0;
	int64_t thunk = -1;
	bool is_new = false;

	if (!kerf_rt_session_is_recording())
		return NULL;
	if (tag & KERF_TAG_ARGUMENT && !read_argument(hook, entry, sp, &argument))
		tag &= ~KERF_TAG_ARGUMENT;
	if (kerf_rt_is_thunk(*sp)) {
		tag |= KERF_TAG_TAIL_CALL;
	} else if (!(tag & KERF_TAG_NO_EXIT)) {
		/* A coroutine's first function may be entered with no return address. */
		thunk = *sp ? find_thunk(*sp, &is_new) : -1;
		if (thunk < 0)
			tag |= KERF_TAG_NO_EXIT;
	}
	if (!kerf_rt_emit(tag, (uintptr_t)sp, argument) || thunk < 0)
		return NULL;
	if (is_new && kerf_rt_session->settings.announce_thunks)
		kerf_rt_emit_aside(KERF_TAG_THUNK | thunk, *sp);
	return kerf_arch_thunks[thunk];
}

void kerf_rt_on_exit(const void *unused, struct kerf_arch_entry *entry, const uint64_t *sp)
{
	(void)unused;
	(void)entry;
	kerf_rt_emit(KERF_TAG_EXIT, (uintptr_t)sp, 0);
}

void kerf_rt_leave_thunk(uint64_t *sp)
{
	if (kerf_rt_restore_return(sp))
		kerf_rt_emit(KERF_TAG_EXIT, (uintptr_t)sp, 0);
}
