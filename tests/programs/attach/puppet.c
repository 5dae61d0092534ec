/* Does what each line of stdin says, and answers with a number. So a test knows what it did when.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <kerf/probe.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define NOIPA __attribute__((noipa))

static volatile long sink;
static sem_t asked, answered;
static void (*job)(long);
static long amount;

NOIPA static void t_tick(long value)
{
	KERF_PROBE_VALUE(ticked, value);
	sink += value;
}

NOIPA static void tick(long count)
{
	for (long i = 0; i < count; i++)
		t_tick(i);
}

static long cpu_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

NOIPA static void t_burn(long ms)
{
	for (long end = cpu_ms() + ms; cpu_ms() < end;)
		for (int i = 0; i < 100000; i++)
			sink++;
}

NOIPA static void *new_thread(void *unused)
{
	job(amount);
	sink++;
	return unused;
}

NOIPA static void *old_thread(void *unused)
{
	pthread_setname_np(pthread_self(), "old");
	while (sem_post(&answered) == 0 && sem_wait(&asked) == 0)
		job(amount);
	return unused;
}

static void on_both_threads(void (*what)(long), long how_much)
{
	pthread_t thread;

	job = what;
	amount = how_much;
	sem_post(&asked);
	sem_wait(&answered);
	pthread_create(&thread, NULL, new_thread, NULL);
	pthread_join(thread, NULL);
}

/* The child is a puppet with no strings. */
static long fork_child(void)
{
	int is_up[2];
	pid_t child = pipe(is_up) ? -1 : fork();

	if (child)
		return read(is_up[0], &amount, 1) == 1 ? child : -1;
	tick(7);
	if (write(is_up[1], "", 1) == 1)
		pause();
	exit(1);
}

static long call_library(long count)
{
	double (*cube_root)(double) =
		(double (*)(double))dlsym(dlopen("libm.so.6", RTLD_NOW), "cbrt");
	double sum = 0;

	for (long i = 0; i < count; i++)
		sum += cube_root(8);
	return (long)sum;
}

/* Kills the process for a system call that loading a library needs. */
static long confine(unsigned number)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, filter });
}

static int stay(void *unused)
{
	puts("0");
	fflush(stdout);
	return pause() + (unused != NULL);
}

static void stay_in_handler(int signal)
{
	stay(&signal);
}

static void signal_self(long signal)
{
	raise((int)signal);
}

static void *serve(void *unused);

static long obey(const char *command, long number)
{
	pthread_t thread;

	if (!strcmp(command, "tick")) {
		tick(number);
		on_both_threads(tick, number);
	} else if (!strcmp(command, "burn")) {
		on_both_threads(t_burn, number);
	} else if (!strcmp(command, "threads")) {
		for (long i = 0; i < number; i++)
			on_both_threads(tick, 1);
	} else if (!strcmp(command, "fork")) {
		return fork_child();
	} else if (!strcmp(command, "exec")) {
		return execl("/proc/self/exe", "puppet", NULL);
	} else if (!strcmp(command, "dlopen")) {
		return call_library(number);
	} else if (!strcmp(command, "dlerror")) {
		return dlerror() != NULL;
	} else if (!strcmp(command, "confine")) {
		return confine(number ? SYS_mmap : SYS_reboot);
	} else if (!strcmp(command, "strict")) {
		return prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
	} else if (!strcmp(command, "shield")) {
		return prctl(PR_SET_DUMPABLE, 0);
	} else if (!strcmp(command, "lock")) {
		return mlockall(MCL_CURRENT | MCL_FUTURE);
	} else if (!strcmp(command, "handlers")) {
		signal(SIGUSR1, stay_in_handler);
		job = signal_self;
		amount = SIGUSR1;
		sem_post(&asked);
		raise(SIGUSR1);
	} else if (!strcmp(command, "vfork")) {
		char *stack = malloc(65536);

		return clone(stay, stack + 65536, CLONE_VM | CLONE_VFORK, NULL);
	} else if (!strcmp(command, "behead")) {
		pthread_create(&thread, NULL, serve, NULL);
		pthread_exit(NULL);
	}
	return 0;
}

static void *serve(void *unused)
{
	char line[64], command[16];
	long number;

	for (puts("0"); fflush(stdout) == 0 && fgets(line, sizeof(line), stdin);)
		if (sscanf(line, "%15s %ld", command, &number) == 2)
			printf("%ld\n", obey(command, number));
	exit(0);
	return unused;
}

int main(void)
{
	pthread_t thread;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	sem_init(&asked, 0, 0);
	sem_init(&answered, 0, 0);
	pthread_create(&thread, NULL, old_thread, NULL);
	sem_wait(&answered);
	serve(NULL);
}
