/*
 * Spins on the clock for SECONDS, below a stack of ordinary depth, and prints the percentage of
 * that time in which it did not run. Unlike a run's length, that does not drift with CPU speed.
 */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 20
#define FRAME_BYTES 200
/* A reading takes some tens of nanoseconds, and an interrupt takes microseconds. */
#define GAP_NS 500

static double now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double spin(double length_ns)
{
	double start = now_ns(), last = start, lost = 0;

	while (last - start < length_ns) {
		double now = now_ns();

		if (now - last > GAP_NS)
			lost += now - last;
		last = now;
	}
	return 100 * lost / (last - start);
}

static __attribute__((noinline)) double descend(int depth, double length_ns)
{
	volatile char frame[FRAME_BYTES] = { 0 };
	double lost = depth ? descend(depth - 1, length_ns) : spin(length_ns);

	return lost + frame[depth];
}

int main(int argc, char **argv)
{
	if (argc != 2)
		return 2;
	printf("%.4f\n", descend(DEPTH, strtod(argv[1], NULL) * 1e9));
	return 0;
}
