/* Makes known numbers of calls, and then ends well or badly. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "burn.h"

KEPT void tick(void)
{
	__asm__ volatile("");
}

static void ticks(long count)
{
	while (count--)
		tick();
}

KEPT void spin(long turns)
{
	while (turns--)
		__asm__ volatile("");
}

KEPT void recurse(int depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		spin(100000);
}

KEPT void batch(void)
{
	for (int i = 0; i < 2000; i++)
		spin(100L << i % 10);
}

static void *work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	ticks(500);
	return NULL;
}

static void mixed(char **arguments)
{
	pthread_t thread;

	batch();
	recurse(50);
	ticks(100);
	pthread_create(&thread, NULL, work, "helper");
	pthread_join(thread, NULL);
}

static void many_sizes(char **arguments)
{
	for (int size = 0; size < 10000; size++)
		spin(size);
}

KEPT void early(void)
{
	BURN(100);
}

KEPT void timely(void)
{
	BURN(100);
}

KEPT void late(void)
{
	BURN(100);
}

/* Calls early, timely and late 0, 1.2 and 2.4 s after it starts. */
static void phases(char **arguments)
{
	void (*const steps[])(void) = { early, timely, late };
	struct timespec start;

	clock_gettime(CLOCK_MONOTONIC, &start);
	for (int i = 0; i < 3; i++) {
		long ns = start.tv_nsec + i * 1200000000L;
		struct timespec due = { start.tv_sec + ns / 1000000000, ns % 1000000000 };

		clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
		steps[i]();
	}
}

/* COUNT segfault|_exit|kill|abort */
KEPT void die(char **arguments)
{
	ticks(atol(arguments[0]));
	if (!strcmp(arguments[1], "segfault"))
		*(volatile int *)arguments[2] = 0;
	if (!strcmp(arguments[1], "_exit"))
		_exit(7);
	raise(strcmp(arguments[1], "kill") ? SIGABRT : SIGKILL);
}

/* For each number on stdin, makes that many calls and prints it. Prints its pid first. */
static void serve(char **arguments)
{
	long count;

	printf("%d\n", getpid());
	while (scanf("%ld", &count) == 1) {
		ticks(count);
		printf("%ld\n", count);
	}
}

/* COUNT */
static void flood(char **arguments)
{
	ticks(atol(arguments[0]));
}

static pthread_barrier_t everyone;

static void *meet(void *unused)
{
	tick();
	pthread_barrier_wait(&everyone);
	tick();
	return NULL;
}

/* THREADS: starts them after a line on stdin, or its end. */
static void crowd(char **arguments)
{
	int count = atoi(arguments[0]);
	pthread_t threads[count];
	pthread_attr_t small;

	puts("ready");
	getchar();
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 65536);
	pthread_barrier_init(&everyone, NULL, count);
	for (int i = 0; i < count; i++)
		CHECK(!pthread_create(&threads[i], &small, meet, NULL));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

/* SEED: writes noise over the starts of its writable System V mappings, as a wild pointer might. */
static void scribble(char **arguments)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512], access[5];
	unsigned long start, end;

	srandom(atoi(arguments[0]));
	ticks(10000);
	while (fgets(line, sizeof(line), maps)) {
		sscanf(line, "%lx-%lx %4s", &start, &end, access);
		if (!strstr(line, "/SYSV") || access[1] != 'w')
			continue;
		puts("scribbling");
		for (unsigned long span = 64; span <= end - start && span <= 1 << 26; span *= 2)
			for (int i = 0; i < 200; i++)
				((volatile int *)start)[random() % (span / sizeof(int))] =
					random() * 2;
	}
	usleep(100000);
	_exit(0);
}

int main(int argc, char **argv)
{
	static const struct mode modes[] = {
		{ "mixed", mixed }, { "many_sizes", many_sizes }, { "phases", phases },
		{ "die", die },     { "serve", serve },           { "flood", flood },
		{ "crowd", crowd }, { "scribble", scribble },     { NULL },
	};

	return run_mode(modes, argv);
}
