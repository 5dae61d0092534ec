/* Where a module makes system calls, which a causal experiment must see. */
#pragma once

#include "target/plan/hookable.h"

/*
 * KerfCode, by address: code around system calls that can move to stubs, apart from what moves for
 * @places, which takes in a call that follows it. Counts the calls that have none in @missed.
 */
GArray *kerf_system_calls_find(KerfBinary *binary, KerfHookPlace *places, size_t count,
			       unsigned *missed);
