// The first half of the units run load, and the second half solve, which takes twice as long.
// Cutting solve by p saves 2p/3 of the whole run, and load p/3.
#include "workload.h"

static long load_ticks, solve_ticks;

NOINLINE void load(void)
{
	BURN(load_ticks);
}

NOINLINE void solve(void)
{
	BURN(solve_ticks);
}

int main(int argc, char **argv)
{
	long units = argument(argc, argv, 1, 1000, 1000000000);
	load_ticks = cost_of("load", 1000);
	solve_ticks = cost_of("solve", 2000);

	double start = seconds_now();
	for (long i = 0; i < units; i++) {
		(i < units / 2 ? load : solve)();
		unit_done();
	}
	print_throughput(start);
	return 0;
}
