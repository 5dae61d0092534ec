/* The runtime's routines that are written in assembly, and the C functions that they call. */
#pragma once

#include "arch/cpu.h"
#include "wire/writer.h"

/* Only stubs may jump to these. */
void kerf_arch_enter(void);
void kerf_arch_enter_general(void);
void kerf_arch_notify(void);
void kerf_arch_probe(void);
void kerf_arch_probe_value(void);
void kerf_arch_system_call(void);

/* Writes a probe's record, so that this can be timed. */
void kerf_arch_try_probe(void);

void kerf_arch_sigreturn(void);

/* Returns a negated errno on failure. */
long kerf_arch_make_call(const struct kerf_arch_system_call *call);
extern const char kerf_arch_call_made[];

/* Whether a signal at @pc came in that function's call, which may be about to restart. */
static inline bool kerf_arch_is_making_call(uint64_t pc)
{
	return (uintptr_t)kerf_arch_call_made - pc <= KERF_ARCH_SYSCALL_SIZE;
}

extern const char kerf_arch_thunks[KERF_THUNK_COUNT][KERF_THUNK_SIZE];
extern _Atomic uint64_t kerf_rt_thunk_returns[KERF_THUNK_COUNT];

/* Never NULL. Initial-exec, so reading it cannot allocate. */
extern __thread struct kerf_wire_writer *kerf_rt_writer __attribute__((tls_model("initial-exec")));

/* Returns the thunk through which to call the function, or NULL to leave its return alone. */
const void *kerf_rt_on_enter(const struct kerf_wire_hook *hook, struct kerf_arch_entry *entry,
			     const uint64_t *sp);
void kerf_rt_on_exit(const void *unused, struct kerf_arch_entry *entry, const uint64_t *sp);
void kerf_rt_on_probe(const void *unused, struct kerf_arch_entry *entry, const uint64_t *sp);
void kerf_rt_on_notice(const struct kerf_wire_hook *hook, struct kerf_arch_entry *entry,
		       uint64_t *sp);
/* Returns whether it has made the call. */
bool kerf_rt_on_system_call(struct kerf_arch_system_call *made);

/* The thunks' unwind table reads these two. */
extern void *volatile kerf_rt_thunk_personality;
extern _Atomic uint8_t kerf_rt_thunk_cfa_bias;
