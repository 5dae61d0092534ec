#include "runtime/sandbox.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>

#include "runtime/hooks/readings.h"
#include "runtime/sampler.h"
#include "runtime/session.h"
#include "runtime/system.h"
#include "runtime/thread.h"

/* What the filter's accumulator holds when it gets to an instruction. */
enum held {
	UNREACHED,
	HOLDS_NUMBER,
	HOLDS_ARCH,
	HOLDS_ANYTHING,
};

static const uint16_t used_by_runtime[] = {
	SYS_clock_gettime, SYS_faccessat,     SYS_futex,        SYS_get_robust_list,
	SYS_getcwd,        SYS_getpid,        SYS_gettid,       SYS_madvise,
	SYS_mmap,          SYS_mprotect,      SYS_munmap,       SYS_prctl,
	SYS_readlink,      SYS_rt_sigaction,  SYS_rt_sigreturn, SYS_rt_sigprocmask,
	SYS_shmat,         SYS_shmctl,        SYS_shmdt,        SYS_timer_create,
	SYS_timer_delete,  SYS_timer_settime, SYS_mincore,      SYS_mlockall,
	SYS_munlock,
};
static const uint16_t used_for_readings[] = { SYS_perf_event_open, SYS_fcntl, SYS_ioctl,
					      SYS_getrlimit, SYS_getrusage };
static const uint16_t used_for_experiments[] = { SYS_fstat, SYS_getsockname, SYS_getpeername,
						 SYS_getsockopt, SYS_rt_sigpending };

static bool is_harmless(struct sock_filter verdict)
{
	uint32_t action = verdict.k & SECCOMP_RET_ACTION_FULL;

	return BPF_RVAL(verdict.code) == BPF_K &&
	       (action == SECCOMP_RET_ALLOW || action == SECCOMP_RET_LOG ||
		action == SECCOMP_RET_ERRNO);
}

static bool passes(struct sock_filter test, uint32_t value)
{
	switch (BPF_OP(test.code)) {
	case BPF_JEQ:
		return value == test.k;
	case BPF_JGT:
		return value > test.k;
	case BPF_JGE:
		return value >= test.k;
	default:
		return value & test.k;
	}
}

static enum held load(struct sock_filter step)
{
	if (step.code != (BPF_LD | BPF_W | BPF_ABS))
		return HOLDS_ANYTHING;
	if (step.k == offsetof(struct seccomp_data, nr))
		return HOLDS_NUMBER;
	return step.k == offsetof(struct seccomp_data, arch) ? HOLDS_ARCH : HOLDS_ANYTHING;
}

static void reach(uint8_t *held_at, uint64_t index, enum held held)
{
	if (index < BPF_MAXINSNS)
		held_at[index] = !held_at[index] || held_at[index] == held ? held : HOLDS_ANYTHING;
}

/* With any arguments. Filters jump only forward, so one pass follows every path. */
static bool may_punish(const struct sock_fprog *filter, uint32_t number)
{
	uint8_t held_at[BPF_MAXINSNS];

	for (unsigned i = 0; i < BPF_MAXINSNS; i++)
		held_at[i] = i ? UNREACHED : HOLDS_ANYTHING;
	for (uint64_t i = 0; i < filter->len; i++) {
		struct sock_filter step = filter->filter[i];
		enum held held = held_at[i];
		bool is_known = held != HOLDS_ANYTHING && BPF_SRC(step.code) == BPF_K;
		bool passed = passes(step, held == HOLDS_NUMBER ? number : KERF_ARCH_AUDIT);

		if (held == UNREACHED)
			continue;
		if (BPF_CLASS(step.code) == BPF_RET) {
			if (!is_harmless(step))
				return true;
		} else if (BPF_CLASS(step.code) != BPF_JMP) {
			reach(held_at, i + 1, load(step));
		} else if (BPF_OP(step.code) == BPF_JA) {
			reach(held_at, i + 1 + step.k, held);
		} else {
			reach(held_at, i + 1 + (!is_known || passed ? step.jt : step.jf), held);
			reach(held_at, i + 1 + (is_known && passed ? step.jt : step.jf), held);
		}
	}
	return false;
}

static bool is_any_forbidden(const uint16_t *numbers, size_t size)
{
	for (size_t i = 0; i < size / sizeof(*numbers); i++)
		if (kerf_rt_is_forbidden[numbers[i]])
			return true;
	return false;
}

bool kerf_rt_sandbox_hampers(void)
{
	return is_any_forbidden(used_by_runtime, sizeof(used_by_runtime)) ||
	       (kerf_rt_takes_readings() &&
		is_any_forbidden(used_for_readings, sizeof(used_for_readings))) ||
	       (kerf_rt_session->settings.is_causal &&
		is_any_forbidden(used_for_experiments, sizeof(used_for_experiments)));
}

/* With no @filter it is the strict mode, which forbids the cycle counter too. */
static void confine(const struct sock_fprog *filter)
{
	if (!filter || may_punish(filter, SYS_rt_sigreturn) ||
	    may_punish(filter, SYS_clock_gettime))
		kerf_rt_sampler_stop_process();
	for (uint32_t number = 0; number < KERF_RT_SYSCALL_COUNT; number++)
		if (!filter || may_punish(filter, number))
			kerf_rt_is_forbidden[number] = true;
	if (!filter)
		kerf_rt_thread_renounce();
	if (kerf_rt_sandbox_hampers())
		kerf_rt_session->is_hampered = true;
}

/* Libraries probe for seccomp with arguments that the kernel refuses. */
static void confine_if_valid(const struct sock_fprog *filter)
{
	if (kerf_rt_is_readable((uintptr_t)filter) && filter->len && filter->len <= BPF_MAXINSNS &&
	    kerf_rt_is_readable((uintptr_t)filter->filter))
		confine(filter);
}

void kerf_rt_sandbox_watch(long number, const uint64_t *arguments)
{
	bool is_prctl = number == SYS_prctl && (int)arguments[0] == PR_SET_SECCOMP;
	bool is_seccomp = number == SYS_seccomp;
	int first = (int)arguments[0], second = (int)arguments[1];

	if ((is_prctl && second == SECCOMP_MODE_FILTER) ||
	    (is_seccomp && first == SECCOMP_SET_MODE_FILTER))
		confine_if_valid((const void *)arguments[2]);
	else if ((is_prctl && second == SECCOMP_MODE_STRICT) ||
		 (is_seccomp && first == SECCOMP_SET_MODE_STRICT && !second))
		confine(NULL);
}
