/*
 * Exceptions through traced calls. A thunk's frame is empty, and each unwinder minds that its way:
 *
 *   libgcc     tells frames apart by their CFA, so it needs a CFA that no real frame has;
 *   libunwind  takes the CFA for the stack pointer, so it needs the true one. It also writes
 *              the landing pad to where it found the return address, which must not be the table;
 *   LLVM's     tells frames apart by their stack pointer, so the thunk must have no personality.
 *
 * All of them consult the personality before any of this matters, so that is where they are told
 * apart. An unwinder that is linked in cannot be recognised, and gets what suits both the others.
 */
#include <unwind.h>

#include "runtime/emit.h"
#include "runtime/hooks/calls.h"
#include "runtime/modules.h"

#define UNALIGNED_BIAS 4

static int on_unwind(int version, int actions, uint64_t class, void *exception, void *context)
{
	struct kerf_rt_unwinder unwinder =
		kerf_rt_modules_find_unwinder((uintptr_t)__builtin_return_address(0));

	(void)version;
	(void)class;
	(void)exception;
	if (unwinder.kind != KERF_UNWINDER_LIBUNWIND && !kerf_rt_thunk_cfa_bias)
		kerf_rt_thunk_cfa_bias = UNALIGNED_BIAS;
	/* The collector then learns from the next event's stack pointer that calls were left. */
	if (unwinder.kind == KERF_UNWINDER_OTHER)
		kerf_rt_thunk_personality = NULL;
	if (!(actions & _UA_CLEANUP_PHASE))
		return _URC_CONTINUE_UNWIND;
	if (unwinder.kind == KERF_UNWINDER_LIBUNWIND)
		kerf_rt_restore_return(unwinder.get_cfa(context) - 1);
	kerf_rt_emit(KERF_TAG_UNWIND, 0, 0);
	return _URC_CONTINUE_UNWIND;
}

void *volatile kerf_rt_thunk_personality = on_unwind;
_Atomic uint8_t kerf_rt_thunk_cfa_bias;
