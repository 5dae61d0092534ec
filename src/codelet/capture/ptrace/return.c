#include "codelet/capture/ptrace/return.h"

#include <gsl/gsl_statistics_double.h>
#include <signal.h>
#include <sys/ptrace.h>

#include "codelet/capture/ptrace/puppet.h"
#include "codelet/capture/ptrace/tripwire.h"

#define TIMED_STOPS 9

static uint64_t read_word(pid_t tid, uint64_t address)
{
	return ptrace(PTRACE_PEEKDATA, tid, address, NULL);
}

bool kerf_return_watch(KerfReturn *watch, pid_t tid)
{
	struct kerf_arch_registers registers;
	KerfThreadState state;

	if (!kerf_arch_state_read(tid, &state))
		return false;
	registers = kerf_arch_state_get_registers(&state);
	watch->entry = registers.value[KERF_ARCH_PC];
	watch->slot = registers.value[KERF_ARCH_SP];
	watch->address = read_word(tid, watch->slot);
	/* A hit whose signal is blocked would unblock it for good, and reset its handler. */
	watch->has_unblocked_trap = kerf_stop_set_blocked(tid, SIGTRAP, false);
	return kerf_arch_watch(tid, KERF_RETURN_SLOT, watch->slot, true);
}

void kerf_return_unwatch(KerfReturn *watch, pid_t tid)
{
	if (watch->slot)
		kerf_arch_unwatch(tid, KERF_RETURN_SLOT);
	if (watch->has_unblocked_trap && !kerf_stop_is_to_trip(tid))
		kerf_stop_set_blocked(tid, SIGTRAP, true);
	*watch = (KerfReturn){ 0 };
}

KerfReturnState kerf_return_check(const KerfReturn *watch, const KerfStop *stop)
{
	KerfThreadState state;
	uint64_t pc, sp;

	if (!watch->slot || !(stop->slots >> KERF_RETURN_SLOT & 1) ||
	    !kerf_arch_state_read(stop->tid, &state))
		return KERF_RETURN_NOT_YET;
	pc = kerf_arch_state_get_registers(&state).value[KERF_ARCH_PC];
	sp = kerf_arch_state_get_registers(&state).value[KERF_ARCH_SP];
	if (pc == watch->address && sp == watch->slot + KERF_ARCH_RETURN_SLOT)
		return KERF_RETURN_DONE;
	/* An unwinder only reads it. A later call writes it, perhaps with the same address. */
	return read_word(stop->tid, watch->slot) != watch->address ||
			       (pc == watch->entry && sp == watch->slot)
		       ? KERF_RETURN_SKIPPED
		       : KERF_RETURN_NOT_YET;
}

uint64_t kerf_return_time_stop(pid_t tid)
{
	KerfPuppet thread = { .tid = tid };
	double taken_ns[TIMED_STOPS] = { 0 };
	KerfThreadState state;

	if (!kerf_puppet_take(&thread))
		return 0;
	state = thread.state;
	kerf_arch_state_repeat_breakpoint(&state);
	if (kerf_arch_watch(tid, KERF_RETURN_SLOT,
			    kerf_arch_state_get_registers(&state).value[KERF_ARCH_PC], false)) {
		for (unsigned i = 0; i < TIMED_STOPS && kerf_arch_state_write(tid, &state); i++) {
			uint64_t before_ns = kerf_stop_read_cpu_ns(tid);

			kerf_puppet_run_to_breakpoint(&thread);
			taken_ns[i] = (double)(kerf_stop_read_cpu_ns(tid) - before_ns);
		}
		kerf_arch_unwatch(tid, KERF_RETURN_SLOT);
	}
	kerf_puppet_release(&thread);
	return (uint64_t)gsl_stats_median(taken_ns, 1, TIMED_STOPS);
}
