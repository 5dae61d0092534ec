/*
 * ordeal calm|threads|forks|signals COUNT [ROUNDS]
 *
 * Calls task() COUNT times: in a row, each in a new thread, each in a new process, or under a storm
 * of signals. What it prints depends on its arguments alone.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define AT_ONCE 8
#define MAX_QUEUED 4

static struct {
	_Atomic unsigned long sum, sent, handled;
	_Atomic int is_over;
} * shared;
static unsigned long rounds = 20000;

__attribute__((noinline)) unsigned long churn(unsigned long value)
{
	for (unsigned long i = 0; i < rounds; i++)
		value = value * 6364136223846793005 + (value >> 29) + i;
	return value;
}

__attribute__((noinline)) void *task(void *number)
{
	void *volatile block = malloc(100);

	shared->sum += churn((unsigned long)number);
	free(block);
	return NULL;
}

static void require(int holds, const char *what)
{
	if (!holds) {
		perror(what);
		exit(1);
	}
}

static void run_calmly(unsigned long count)
{
	for (char *number = NULL; count--;)
		task(++number);
}

static void run_in_threads(unsigned long count)
{
	pthread_t threads[AT_ONCE];
	char *number = NULL;

	for (unsigned long i = 0; i < count + AT_ONCE; i++) {
		if (i >= AT_ONCE)
			pthread_join(threads[i % AT_ONCE], NULL);
		if (i < count)
			require(!pthread_create(&threads[i % AT_ONCE], NULL, task, ++number),
				"pthread_create");
	}
}

static void run_in_forks(unsigned long count)
{
	char *number = NULL;
	int status;

	for (unsigned long i = 0; i < count + AT_ONCE; i++) {
		if (i >= AT_ONCE)
			require(wait(&status) > 0 && !status, "wait");
		number++;
		if (i < count && !fork()) {
			task(number);
			_exit(0);
		}
	}
	require(wait(&status) < 0 && errno == ECHILD, "a child too many");
}

static void on_signal(int number)
{
	(void)number;
	shared->handled++;
}

/* Real-time signals are queued, so each must arrive exactly once. */
static void run_in_storm(unsigned long count)
{
	pid_t parent = getpid(), sender;

	sigaction(SIGRTMIN, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_RESTART },
		  NULL);
	if (!(sender = fork())) {
		while (!shared->is_over && getppid() == parent)
			if (shared->sent - shared->handled >= MAX_QUEUED)
				usleep(1);
			else if (!sigqueue(parent, SIGRTMIN, (union sigval){ 0 }))
				shared->sent++;
		_exit(0);
	}
	run_calmly(count);
	shared->is_over = 1;
	require(waitpid(sender, NULL, 0) == sender, "waitpid");
	require(shared->sent == shared->handled, "a signal was lost or doubled");
}

int main(int argc, char **argv)
{
	void (*run)(unsigned long) = argc < 3                      ? NULL
				     : !strcmp(argv[1], "calm")    ? run_calmly
				     : !strcmp(argv[1], "threads") ? run_in_threads
				     : !strcmp(argv[1], "forks")   ? run_in_forks
				     : !strcmp(argv[1], "signals") ? run_in_storm
								   : NULL;

	shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1,
		      0);
	require(run && shared != MAP_FAILED, "usage");
	if (argc > 3)
		rounds = strtoul(argv[3], NULL, 10);
	run(strtoul(argv[2], NULL, 10));
	printf("%lx\n", shared->sum);
	return 0;
}
