/* A thread's registers around a call that is captured or replayed. It needs no libc. */
#pragma once

#include "arch/cpu.h"
#include "arch/x86_64/context.h"

/* These are in replay.S, which only the replayer has. */
extern struct kerf_arch_context kerf_arch_before, kerf_arch_after;

/* Calls kerf_arch_before's pc in that context, fills kerf_arch_after, and returns the cycles. */
uint64_t kerf_arch_replay_call(void);
void kerf_arch_return_from_signal(void);
/* clone, with the child going to @run on @stack. */
long kerf_arch_start_thread(uint64_t flags, uint64_t stack, void (*run)(void));
/* Where the replayer goes on from its entry point, on a stack of its own. */
_Noreturn void kerf_replayer_main(void);
