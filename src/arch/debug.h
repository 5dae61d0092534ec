/* What capturing a call needs from a thread that ptrace has stopped, and replaying from the CPU. */
#pragma once

#include "arch/code.h"
#include "arch/context.h"
#include "arch/thread.h"

/* A hardware breakpoint in @slot: before the code at @address, or after a use of its data. */
bool kerf_arch_watch(pid_t tid, unsigned slot, uint64_t address, bool is_data);
void kerf_arch_unwatch(pid_t tid, unsigned slot);
/* A bit for each slot that caused the last trap. */
unsigned kerf_arch_get_watch_hits(pid_t tid);
/* A thread that a breakpoint has stopped goes on past it. This makes it stop there again. */
void kerf_arch_state_repeat_breakpoint(KerfThreadState *state);

typedef struct {
	uint32_t number;
	uint64_t arguments[6];
	int64_t result;
} KerfSystemCall;

/* At a stop on entering a system call, or leaving it. */
KerfSystemCall kerf_arch_state_get_call(const KerfThreadState *state);
/* Sets it up to make @call, by the instruction at @address. */
void kerf_arch_state_set_call(KerfThreadState *state, uint64_t address, const KerfSystemCall *call);
/* The address of some bytes in @code that will serve as that instruction, or 0. */
uint64_t kerf_arch_find_call_instruction(KerfCode code);
/* Whether a call with this @result starts again, unless a signal handler runs. */
bool kerf_arch_call_restarts(int64_t result);
/* The caller owns the result. */
char *kerf_arch_name_call(uint32_t number);

typedef struct {
	const char *symbol;
	uint32_t call; /* the system call that does the same */
} KerfVdsoFunction;

/* Ends with a NULL symbol. */
extern const KerfVdsoFunction kerf_arch_vdso_functions[];

/* In the form that codelets store. */
bool kerf_arch_context_read(pid_t tid, const KerfThreadState *state,
			    struct kerf_arch_context *context);
/* From that form to this CPU's, less the registers that it lacks. */
struct kerf_arch_context kerf_arch_context_localize(const struct kerf_arch_context *stored);

/* The CPU feature that the instruction at @code needs and its name, as "AVX2 (vpaddd)"; or NULL. */
char *kerf_arch_name_feature(KerfCode code);
