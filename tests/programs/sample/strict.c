/* Programs that are strict about their system calls, their memory, their signals or their time. */
#define _GNU_SOURCE
#include <errno.h>
#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include "burn.h"

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define VERDICT(action) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_##action)
#define IF_CALL(name, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1), VERDICT(action)

static volatile long ticks, signals;

KEPT void tick(void)
{
	ticks++;
}

static void tick_a_million_times(void)
{
	for (int i = 0; i < 1000000; i++) {
		tick();
		for (int turn = 0; turn < 100; turn++)
			__asm__ volatile("");
	}
}

static void install(const char *way, struct sock_filter *steps, size_t bytes)
{
	struct sock_fprog filter = { bytes / sizeof(*steps), steps };

	CHECK(!prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0));
	CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0);
	CHECK(!strcmp(way, "prctl") ? !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter)
				    : !syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &filter));
}

static void allow_list(char **arguments)
{
	struct sock_filter steps[] = {
		LOAD(arch),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
		VERDICT(KILL_PROCESS),
		LOAD(nr),
		IF_CALL(write, ALLOW),
		IF_CALL(exit_group, ALLOW),
		VERDICT(KILL_PROCESS),
	};

	install(arguments[0], steps, sizeof(steps));
	tick_a_million_times();
	_exit(write(1, "confined\n", 9) != 9);
}

/* Forbids a call that only Kerf's runtime makes, or one that nobody does. */
static void deny_and_exec(char **arguments)
{
	struct sock_filter kerfs[] = { LOAD(nr), IF_CALL(shmat, KILL_PROCESS), VERDICT(ALLOW) };
	struct sock_filter nobodys[] = { LOAD(nr), IF_CALL(reboot, KILL_PROCESS), VERDICT(ALLOW) };

	install("prctl", !strcmp(arguments[0], "shmat") ? kerfs : nobodys, sizeof(kerfs));
	tick();
	CHECK(!execl("/proc/self/exe", "strict", "ticking", NULL));
}

static void ticking(char **arguments)
{
	tick_a_million_times();
}

static void strict_mode(char **arguments)
{
	tick();
	/* The kernel refuses this where a filter is in force already. */
	prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
	tick_a_million_times();
	syscall(SYS_exit, write(1, "confined\n", 9) != 9);
}

static long locked_kb(void)
{
	FILE *status = fopen("/proc/self/status", "r");
	char line[256];
	long kb = -1;

	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "VmLck:", 6))
			kb = strtol(line + 6, NULL, 10);
	fclose(status);
	return kb;
}

static void lock_memory(char **arguments)
{
	static char untouched[4 * 4096] __attribute__((aligned(4096)));
	unsigned char resident;
	long before;

	CHECK(mlockall(0) < 0 && errno == EINVAL);
	if (mlockall(MCL_CURRENT | MCL_FUTURE)) {
		printf("refused: %m, with %ld kB locked\n", locked_kb());
		return;
	}
	CHECK(!mincore(untouched + 4096, 4096, &resident) && resident);
	before = locked_kb();
	CHECK(before > 1000 && before < 8000);
	CHECK(mmap(NULL, 65536, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
	CHECK(locked_kb() == before + 64);
	tick();
}

static void count_signal(int signal)
{
	signals++;
}

static void count_signals(char **arguments)
{
	signal(SIGUSR1, count_signal);
	if (arguments[0])
		setsid();
	puts("ready");
	while (getchar() != EOF)
		printf("%ld\n", signals);
}

/* It may come between a record's reservation and its commit, and overtake it. */
static void flood_in_handler(int signal)
{
	for (int i = 0; i < 20000; i++)
		tick();
	signals++;
	setitimer(ITIMER_REAL, &(struct itimerval){ .it_value.tv_usec = 100 }, NULL);
}

static void long_handlers(char **arguments)
{
	long calls = 0;

	signal(SIGALRM, flood_in_handler);
	for (raise(SIGALRM); signals < 100; calls++)
		tick();
	signal(SIGALRM, SIG_IGN);
	printf("%ld\n", calls + 20000 * signals);
}

static void *burn_and_stay(void *barrier)
{
	tick();
	BURN(150);
	pthread_barrier_wait(barrier);
	pause();
	return NULL;
}

static void leave_a_thread(char **arguments)
{
	pthread_barrier_t barrier;
	pthread_t thread;

	pthread_barrier_init(&barrier, NULL, 2);
	CHECK(!pthread_create(&thread, NULL, burn_and_stay, &barrier));
	pthread_barrier_wait(&barrier);
}

/* Burns for long before 2 s have passed, and briefly after. */
static void burn_early_and_late(char **arguments)
{
	struct timespec late;

	clock_gettime(CLOCK_MONOTONIC, &late);
	late.tv_sec += 3;
	BURN(300);
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &late, NULL);
	BURN(50);
	tick();
	BURN(50);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "allow_list", allow_list },
		{ "deny_and_exec", deny_and_exec },
		{ "ticking", ticking },
		{ "strict_mode", strict_mode },
		{ "lock_memory", lock_memory },
		{ "count_signals", count_signals },
		{ "long_handlers", long_handlers },
		{ "leave_a_thread", leave_a_thread },
		{ "burn_early_and_late", burn_early_and_late },
		{ NULL },
	};

	return run_mode(modes, argv);
}
