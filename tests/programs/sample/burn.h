/* Spending a known amount of CPU time in a known function, and choosing what a program does. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A function that keeps its name, its frame and its calls. */
#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))

#define CHECK(condition)                                                                           \
	do {                                                                                       \
		if (!(condition)) {                                                                \
			perror(#condition);                                                        \
			exit(99);                                                                  \
		}                                                                                  \
	} while (0)

static inline double thread_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1e3 + now.tv_nsec / 1e6;
}

/* A macro, so that the time belongs to the function and the line that use it. */
#define BURN(ms)                                                                                   \
	for (double end = thread_ms() + (ms); thread_ms() < end;)                                  \
		for (int turn = 0; turn < 300000; turn++)                                          \
	__asm__ volatile("")

struct mode {
	const char *name;
	void (*run)(char **arguments);
};

/* Runs the mode that the first argument names, and then prints "done". */
static inline __attribute__((always_inline)) int run_mode(const struct mode *modes, char **argv)
{
	while (modes->name && strcmp(modes->name, argv[1]))
		modes++;
	CHECK(modes->name);
	setvbuf(stdout, NULL, _IOLBF, 0);
	modes->run(argv + 2);
	puts("done");
	return 0;
}
