#include "codelet/capture/ptrace/puppet.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <unistd.h>

#include "base/time.h"

#define FOREVER_NS (3600 * KERF_NS_PER_SECOND)

bool kerf_puppet_take(KerfPuppet *puppet)
{
	/* A breakpoint whose signal is blocked would reset the program's handler for it. */
	uint64_t blocked = ~(UINT64_C(1) << (SIGTRAP - 1));

	return kerf_arch_state_read(puppet->tid, &puppet->state) &&
	       ptrace(PTRACE_GETSIGMASK, puppet->tid, sizeof(uint64_t), &puppet->signal_mask) ==
		       0 &&
	       ptrace(PTRACE_SETSIGMASK, puppet->tid, sizeof(uint64_t), &blocked) == 0;
}

void kerf_puppet_release(KerfPuppet *puppet)
{
	kerf_arch_state_write(puppet->tid, &puppet->state);
	ptrace(PTRACE_SETSIGMASK, puppet->tid, sizeof(uint64_t), &puppet->signal_mask);
	if (puppet->was_told_to_stop)
		syscall(SYS_tkill, puppet->tid, SIGSTOP);
	puppet->was_told_to_stop = false;
}

static bool step(KerfPuppet *puppet, bool is_to_breakpoint)
{
	for (;;) {
		KerfStop stop;

		ptrace(PTRACE_SYSCALL, puppet->tid, NULL, NULL);
		stop = kerf_stop_await(puppet->tid, FOREVER_NS);
		if (is_to_breakpoint ? stop.slots : stop.kind == KERF_STOP_SYSTEM_CALL)
			return true;
		if (stop.kind <= KERF_STOP_GONE || (stop.signal && stop.signal != SIGSTOP))
			return false;
		if (stop.kind == KERF_STOP_BIRTH)
			puppet->child = stop.child;
		puppet->was_told_to_stop |=
			stop.signal == SIGSTOP || stop.kind == KERF_STOP_JOB_CONTROL;
	}
}

void kerf_puppet_run_to_breakpoint(KerfPuppet *puppet)
{
	kerf_stop_keep_quiet();
	step(puppet, true);
}

static int64_t try_once(KerfPuppet *puppet, const KerfSystemCall *call)
{
	KerfThreadState state = puppet->state;
	uint64_t before_ns = puppet->is_timed ? kerf_stop_read_cpu_ns(puppet->tid) : 0;

	kerf_arch_state_set_call(&state, puppet->instruction, call);
	if (!kerf_arch_state_write(puppet->tid, &state) || !step(puppet, false))
		return -ESRCH;
	if (puppet->is_timed) {
		uint64_t ns = kerf_stop_read_cpu_ns(puppet->tid) - before_ns;

		puppet->stop_ns = puppet->stop_ns ? MIN(puppet->stop_ns, ns) : ns;
	}
	if (!step(puppet, false) || !kerf_arch_state_read(puppet->tid, &state))
		return -ESRCH;
	return kerf_arch_state_get_call(&state).result;
}

int64_t kerf_puppet_make(KerfPuppet *puppet, const KerfSystemCall *call)
{
	int64_t result;

	do
		result = try_once(puppet, call);
	while (kerf_arch_call_restarts(result));
	return result;
}
