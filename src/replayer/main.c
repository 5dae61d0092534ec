#include <signal.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include "replayer/replayer.h"

#define SIGNAL_STACK_BYTES (256 << 10)
#define CLOCK_TRIES 3

static long counter_group = -1;
static uint64_t began_ns;

_Noreturn static void leave(void)
{
	for (;;)
		kerf_syscall(SYS_exit_group, 0);
}

void kerf_give_up(enum kerf_wire_trouble trouble, uint32_t number, uint64_t address)
{
	kerf_job->result.failure.trouble = trouble;
	kerf_job->result.failure.number = number;
	kerf_job->result.failure.address = address;
	leave();
}

long kerf_require(long result, uint64_t address)
{
	if (result < 0)
		kerf_give_up(KERF_TROUBLE_MAPPING, -result, address);
	return result;
}

static void on_signal(int number, siginfo_t *info, void *context)
{
	uint64_t address = (uintptr_t)info->si_addr;

	if (number == SIGSYS) {
		kerf_calls_serve(info->si_arch == KERF_ARCH_AUDIT ? (uint32_t)info->si_syscall
								  : UINT32_MAX,
				 context);
	} else if (!kerf_job->is_learning || !kerf_learn_take_fault(number, address)) {
		kerf_job->result.failure.pc = kerf_arch_signal_get_pc(context);
		kerf_give_up(KERF_TROUBLE_SIGNAL, number, address);
	}
}

static void catch_signals(void)
{
	static const int caught[] = { SIGSYS, SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP };
	static uint8_t stack[SIGNAL_STACK_BYTES];
	stack_t alternate = { .ss_sp = stack, .ss_size = sizeof(stack) };
	struct kerf_arch_sigaction action = {
		.handler = (void *)on_signal,
		.flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | KERF_ARCH_SA_RESTORER,
		.restorer = kerf_arch_return_from_signal,
	};

	kerf_syscall(SYS_sigaltstack, &alternate);
	for (size_t i = 0; i < sizeof(caught) / sizeof(*caught); i++)
		kerf_syscall(SYS_rt_sigaction, caught[i], &action, 0, sizeof(action.mask));
	kerf_syscall(SYS_rt_sigprocmask, SIG_SETMASK, &action.mask, 0, sizeof(action.mask));
}

static long map_file(int fd, uint64_t address, int protection, int flags)
{
	return kerf_syscall(SYS_mmap, address, kerf_syscall(SYS_lseek, fd, 0, SEEK_END), protection,
			    MAP_SHARED | MAP_FIXED | flags, fd);
}

static void take_job(void)
{
	kerf_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
	kerf_syscall(SYS_prctl, PR_SET_DUMPABLE, 0);
	/* What Ctrl-C ends is for Kerf to decide. */
	kerf_syscall(SYS_setpgid, 0, 0);
	if (map_file(KERF_JOB_FD, KERF_JOB_PLACE, PROT_READ | PROT_WRITE, 0) < 0 ||
	    kerf_job->version != KERF_REPLAY_VERSION)
		leave();
	if (!kerf_job->is_learning)
		kerf_require(
			map_file(KERF_CONTENTS_FD, KERF_CONTENTS_PLACE, PROT_READ, MAP_POPULATE),
			0);
	/* The first stack and the vdso. Where the kernel seals the vdso, they are seldom in the
	 * way. */
	kerf_syscall(SYS_munmap, KERF_REPLAYER_END, KERF_ARCH_USER_END - KERF_REPLAYER_END);
	kerf_arch_before = kerf_job->context;
	if (!kerf_arch_adopt_thread_pointer(&kerf_job->context))
		kerf_give_up(KERF_TROUBLE_MAPPING, EINVAL, kerf_job->context.thread_pointer);
}

static void open_counters(void)
{
	for (uint64_t i = 0; i < kerf_job->counter_count; i++) {
		long fd = kerf_syscall(SYS_perf_event_open, &kerf_job->counters[i], 0, -1,
				       counter_group);

		if (fd < 0)
			kerf_give_up(KERF_TROUBLE_COUNTING, -fd, 0);
		if (!i)
			counter_group = fd;
	}
	if (counter_group >= 0)
		kerf_syscall(SYS_ioctl, counter_group, PERF_EVENT_IOC_ENABLE);
}

/* Makes @counts the counters less what it held. */
static void subtract_from_counters(uint64_t *counts)
{
	/* Their number and their times come first. */
	uint64_t group[3 + KERF_MAX_COUNTERS] = { 0 };
	long size =
		counter_group < 0 ? 0 : kerf_syscall(SYS_read, counter_group, group, sizeof(group));
	uint64_t words = size / sizeof(uint64_t), count = kerf_job->counter_count;

	if (size < 0 || words < count)
		kerf_give_up(KERF_TROUBLE_COUNTING, size < 0 ? -size : EIO, 0);
	for (uint64_t i = 0; i < count; i++)
		counts[i] = group[words - count + i] - counts[i];
}

static struct kerf_wire_clock_pair read_clocks(void)
{
	struct kerf_wire_clock_pair best = { 0 };
	uint64_t least_gap = UINT64_MAX;

	for (int i = 0; i < CLOCK_TRIES; i++) {
		struct timespec now = { 0 };
		uint64_t before = kerf_arch_cycles(), gap;

		kerf_syscall(SYS_clock_gettime, CLOCK_MONOTONIC_RAW, &now);
		gap = kerf_arch_cycles() - before;
		if (gap < least_gap) {
			least_gap = gap;
			best.cycles = before + gap / 2;
			best.ns = now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
		}
	}
	return best;
}

static void repeat(struct kerf_wire_repetition *repetition)
{
	uint64_t counts[KERF_MAX_COUNTERS] = { 0 }, cycles, served_cycles;

	kerf_job->result.beats++;
	kerf_calls_begin();
	kerf_team_choose(repetition != KERF_ITEMS(repetitions));
	kerf_variant_choose(repetition->is_variant);
	if (!kerf_job->is_learning)
		kerf_memory_warm(repetition->warmup, repetition->is_distant);
	subtract_from_counters(counts);
	cycles = kerf_arch_replay_call();
	subtract_from_counters(counts);
	served_cycles = kerf_calls_end();
	repetition->cycles = cycles > served_cycles ? cycles - served_cycles : 0;
	memcpy(repetition->counts, counts, sizeof(counts));
	kerf_job->result.beats++;
}

static bool has_time(uint64_t done)
{
	return done < kerf_job->repetitions.count &&
	       (done < kerf_job->least_repetitions ||
		kerf_job->result.ended.ns - began_ns < kerf_job->budget_ns);
}

static void repeat_all(void)
{
	struct kerf_wire_repetition *repetitions = KERF_ITEMS(repetitions);
	uint64_t done = 0,
		 strict = kerf_job->variant.bytes.count || kerf_job->team.threads > 1 ? 2 : 1;

	began_ns = read_clocks().ns;
	do {
		if (done == strict)
			kerf_memory_use_huge_pages();
		if (done)
			kerf_memory_restore();
		repeat(&repetitions[done]);
		/* An absent page would explain a wrong outcome. */
		if (done < strict)
			kerf_check_rest(true);
		kerf_check_outcome(repetitions[done].is_variant);
		kerf_job->result.ended = read_clocks();
	} while (has_time(++done));
	/* No repetition has undone a stray write, so one look finds those of all. */
	if (done > strict)
		kerf_check_rest(false);
	kerf_job->result.repetitions = done;
}

void kerf_replayer_main(void)
{
	take_job();
	kerf_job->result.began = read_clocks();
	catch_signals();
	if (kerf_job->is_learning)
		kerf_learn_start();
	else
		kerf_memory_load();
	kerf_variant_load();
	open_counters();
	kerf_calls_confine();
	kerf_team_start();
	if (kerf_job->is_learning) {
		repeat(KERF_ITEMS(repetitions));
		kerf_learn_finish();
	} else {
		repeat_all();
	}
	kerf_job->result.is_finished = true;
	leave();
}
