// Each unit starts a thread for slow_branch, runs fast_branch, then joins.
// Cutting slow_branch by p saves min(p, 40%); cutting fast_branch saves 0.
#include "workload.h"

static long slow_ticks, fast_ticks;

NOINLINE void slow_branch(void)
{
	BURN(slow_ticks);
}

NOINLINE void fast_branch(void)
{
	BURN(fast_ticks);
}

static void *run_slow_branch(void *unused)
{
	slow_branch();
	return unused;
}

int main(int argc, char **argv)
{
	long units = argument(argc, argv, 1, 1000, 1000000000);
	slow_ticks = cost_of("slow_branch", 2500);
	fast_ticks = cost_of("fast_branch", 1500);

	double start = seconds_now();
	for (long i = 0; i < units; i++) {
		pthread_t thread = start_partner(run_slow_branch);
		fast_branch();
		pthread_join(thread, NULL);
		unit_done();
	}
	print_throughput(start);
	return 0;
}
