// Each unit runs compute for about 1 ms, then sleeps 2 ms in wait_for_device.
// Cutting wait_for_device by p saves about 2p/3; cutting compute saves p/3.
#include "workload.h"

#include <errno.h>

static long compute_ticks, wait_microseconds;

NOINLINE void compute(void)
{
	BURN(compute_ticks);
}

NOINLINE void wait_for_device(void)
{
	struct timespec left = { 0, wait_microseconds * 1000 };
	while (nanosleep(&left, &left) != 0 && errno == EINTR)
		continue;
}

int main(int argc, char **argv)
{
	long units = argument(argc, argv, 1, 1000, 1000000000);
	compute_ticks = cost_of("compute", 1000);
	wait_microseconds = cost_of("wait_for_device", 2000);

	double start = seconds_now();
	for (long i = 0; i < units; i++) {
		compute();
		wait_for_device();
		unit_done();
	}
	print_throughput(start);
	return 0;
}
