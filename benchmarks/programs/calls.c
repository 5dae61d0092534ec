/*
 * Makes calls to be traced, and prints the nanoseconds that each took, by its own clock.
 *
 *   calls flat|nested|floor COUNT     as fast as it can; floor reads the TSC twice in each call
 *   calls paced COUNT RATE            RATE calls a second
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NESTING 4
#define PACED_BATCH 1000

static volatile uint64_t sink;

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* With a frame, as most functions have: uftrace cannot patch one that is too plain. */
#define STEP(name, body)                                                                           \
	static __attribute__((noinline, used)) uint64_t name(uint64_t value)                       \
	{                                                                                          \
		volatile uint64_t kept = value;                                                    \
                                                                                                   \
		return (body) + kept;                                                              \
	}

STEP(step_1, value * 3)
STEP(step_2, step_1(value))
STEP(step_3, step_2(value))
STEP(step_4, step_3(value))
STEP(two_readings, __builtin_ia32_rdtsc() - __builtin_ia32_rdtsc())

static void run_paced(uint64_t count, double rate)
{
	double start = now_ns();

	for (uint64_t i = 0; i < count; i++) {
		while (i % PACED_BATCH == 0 && now_ns() - start < (double)i * 1e9 / rate)
			;
		sink = step_1(i);
	}
}

int main(int argc, char **argv)
{
	uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
	double start;

	if (!count)
		return 2;
	/* The first call sets the thread up, which is part of start-up. */
	sink = step_1(0);
	start = now_ns();
	if (strcmp(argv[1], "flat") == 0)
		for (uint64_t i = 0; i < count; i++)
			sink = step_1(i);
	else if (strcmp(argv[1], "nested") == 0)
		for (uint64_t i = 0; i < count / NESTING; i++)
			sink = step_4(i);
	else if (strcmp(argv[1], "floor") == 0)
		for (uint64_t i = 0; i < count; i++)
			sink = two_readings(i);
	else if (strcmp(argv[1], "paced") == 0 && argc > 3)
		run_paced(count, strtod(argv[3], NULL));
	else
		return 2;
	printf("%.3f\n", (now_ns() - start) / (double)count);
	return 0;
}
