/*
 * Loops around a probe and around what it is compared with: probes MODE COUNT.
 *
 *   empty, nop, probe, floor, lttng   print the nanoseconds of each turn
 *   same                              prints in how many bytes the loops nop and probe differ
 *   probe-tail, floor-tail            print the p99.99 of single ones in ns, at 10 M a second
 *   undrained-tail                    the same for probes while its parent, Kerf, is stopped
 *   quiet                             prints the page faults and system calls of COUNT probes
 *   requests                          makes COUNT transactions of five events
 */
#define _GNU_SOURCE
#include <kerf/probe.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef WITH_LTTNG
#define TRACEPOINT_CREATE_PROBES
#define TRACEPOINT_DEFINE
#include "lttng_provider.h"
#else
#define tracepoint(provider, name)
#endif

#define LOOP_BYTES 64
#define FLOOR_SLOTS (1 << 21) /* as large as Kerf's ring */
#define PACE_NS 100

static volatile struct {
	uint64_t time, tag;
} slots[FLOOR_SLOTS];
static volatile long system_calls;

#define NOP __asm__ volatile(".byte 0x0f, 0x1f, 0x44, 0x00, 0x00" : : : "cc")
#define FLOOR slots[i % FLOOR_SLOTS].time = __builtin_ia32_rdtsc()

#define LOOP(name, body)                                                                           \
	static __attribute__((noipa, aligned(LOOP_BYTES))) void name(uint64_t count)               \
	{                                                                                          \
		for (uint64_t i = 0; i < count; i++) {                                             \
			body;                                                                      \
		}                                                                                  \
	}

LOOP(run_empty, __asm__ volatile(""))
LOOP(run_nop, NOP)
LOOP(run_probe, KERF_PROBE(tick))
LOOP(run_floor, FLOOR)
LOOP(run_lttng, tracepoint(bench, tick))
LOOP(run_requests, KERF_TXN_BEGIN(request); KERF_PROBE(parsed); KERF_PROBE(found);
     KERF_PROBE(written); KERF_TXN_END(request))

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_loop(void (*loop)(uint64_t), uint64_t count)
{
	double start;

	loop(1);
	start = now_ns();
	loop(count);
	return (now_ns() - start) / (double)count;
}

static int compare(const void *a, const void *b)
{
	return (*(const uint32_t *)a > *(const uint32_t *)b) -
	       (*(const uint32_t *)a < *(const uint32_t *)b);
}

static double find_tail(int with_probe, uint64_t count)
{
	uint32_t *cycles = memset(malloc(count * sizeof(*cycles)), 1, count * sizeof(*cycles));
	double ns_per_cycle = -now_ns();
	uint64_t first = __builtin_ia32_rdtsc(), pace;

	usleep(20000);
	ns_per_cycle = (ns_per_cycle + now_ns()) / (double)(__builtin_ia32_rdtsc() - first);
	pace = (uint64_t)(PACE_NS / ns_per_cycle);
	for (uint64_t i = 0; i < count; i++) {
		uint64_t start = __builtin_ia32_rdtsc();

		if (with_probe)
			KERF_PROBE(timed);
		else
			FLOOR;
		cycles[i] = (uint32_t)(__builtin_ia32_rdtsc() - start);
		while (__builtin_ia32_rdtsc() - start < pace)
			;
	}
	qsort(cycles, count, sizeof(*cycles), compare);
	count -= count / 10000;
	return cycles[count] * ns_per_cycle;
}

static void count_system_call(int signal)
{
	system_calls += signal == SIGSYS;
}

#define ALLOW(name)                                                                                \
	BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                     \
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)

/* Not through libc, where Kerf would see the filter and hold its own system calls back. */
static void trap_system_calls(void)
{
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		ALLOW(rt_sigreturn),
		ALLOW(getrusage),
		ALLOW(write),
		ALLOW(exit_group),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
	};
	struct sock_fprog filter = { sizeof(steps) / sizeof(*steps), steps };
	long result = SYS_seccomp;

	signal(SIGSYS, count_system_call);
	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	__asm__ volatile("syscall"
			 : "+a"(result)
			 : "D"(SECCOMP_SET_MODE_FILTER), "S"(0), "d"(&filter)
			 : "rcx", "r11", "memory");
	getppid();
	if (result || system_calls-- != 1)
		_exit(1);
}

static void watch_hot_path(uint64_t count)
{
	struct rusage before, after;
	char line[64];

	run_probe(1);
	trap_system_calls();
	getrusage(RUSAGE_THREAD, &before);
	run_probe(count);
	getrusage(RUSAGE_THREAD, &after);
	_exit(write(1, line,
		    snprintf(line, sizeof(line), "%ld %ld\n",
			     after.ru_minflt + after.ru_majflt - before.ru_minflt -
				     before.ru_majflt,
			     system_calls)) < 0);
}

static int count_differences(void)
{
	const unsigned char *nop = (const void *)run_nop, *probe = (const void *)run_probe;
	int differences = 0;

	for (int i = 0; i < LOOP_BYTES / 2; i++)
		differences += nop[i] != probe[i];
	return differences;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(uint64_t);
	} loops[] = {
		{ "empty", run_empty }, { "nop", run_nop },     { "probe", run_probe },
		{ "floor", run_floor }, { "lttng", run_lttng }, { "requests", run_requests }
	};
	uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
	const char *mode = argc > 1 ? argv[1] : "";

	if (strstr(mode, "floor"))
		run_floor(FLOOR_SLOTS);
	for (size_t i = 0; i < sizeof(loops) / sizeof(*loops); i++)
		if (strcmp(mode, loops[i].name) == 0)
			printf("%.4f\n", time_loop(loops[i].run, count));
	if (strcmp(mode, "undrained-tail") == 0)
		kill(getppid(), SIGSTOP);
	if (strstr(mode, "-tail"))
		printf("%.1f\n", find_tail(!strstr(mode, "floor"), count));
	if (strcmp(mode, "undrained-tail") == 0)
		kill(getppid(), SIGCONT);
	if (strcmp(mode, "same") == 0)
		printf("%d\n", count_differences());
	if (strcmp(mode, "quiet") == 0)
		watch_hot_path(count);
	return 0;
}
