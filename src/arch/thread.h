/* A thread that ptrace has stopped: its registers, and making it call a function. */
#pragma once

#include <glib.h>
#include <sys/user.h>

#include "arch/cpu.h"
#include "wire/unwind.h"

typedef struct {
	struct user_regs_struct saved;
} KerfThreadState;

bool kerf_arch_state_read(pid_t tid, KerfThreadState *state);
bool kerf_arch_state_write(pid_t tid, const KerfThreadState *state);
/* The floating-point and vector registers. NULL on failure. */
GBytes *kerf_arch_vectors_read(pid_t tid);
bool kerf_arch_vectors_write(pid_t tid, GBytes *vectors);

struct kerf_arch_registers kerf_arch_state_get_registers(const KerfThreadState *state);
uint64_t kerf_arch_state_get_thread_pointer(const KerfThreadState *state);
void kerf_arch_state_set_pc(KerfThreadState *state, uint64_t pc);

/* Whether it was waiting in a system call, to which it will go back. */
bool kerf_arch_state_is_blocked(const KerfThreadState *state);
/*
 * Some system calls fail with EINTR after any stop. This makes such a one start again, unless a
 * signal handler runs first. Returns whether it changed @state.
 */
bool kerf_arch_state_hide_interruption(KerfThreadState *state);

/* Whether code with this unwind rule has put nothing on the stack. */
bool kerf_arch_is_frameless(const struct kerf_wire_unwind_row *row);

/*
 * A call that a stopped thread is made to do, through the trampoline. It runs on a stack of its
 * own and keeps errno. Then the thread goes back to where it was through a signal frame, so it
 * comes to no harm if Kerf is killed meanwhile.
 */
typedef struct {
	uint64_t trampoline, errno_location, function;
	uint64_t arguments[2];
	const void *data; /* if set, it is copied and its address is the first argument */
	size_t data_size;
	uint64_t signal_mask; /* to go back to */
} KerfArchCall;

/* Position-independent code, to be copied to the thread's process. */
const uint8_t *kerf_arch_get_trampoline(size_t *size);

/* Turns @state into the call's start. Returns what must be at the new stack pointer. */
GBytes *kerf_arch_call_prepare(const KerfArchCall *call, KerfThreadState *state, GBytes *vectors);

/*
 * At a stop on entering a system call: whether the thread is about to go back. If so, this gives
 * the function's result and changes @state to skip that system call.
 */
bool kerf_arch_call_intercept(const KerfArchCall *call, KerfThreadState *state, int64_t *result);
