// Each unit runs prepare alone, then heavy_share and light_share on two OpenMP threads.
// Cutting heavy_share by p saves min(5p/7, 29%), prepare 2p/7, and light_share 0.
#include "workload.h"

static long prepare_ticks, heavy_ticks, light_ticks;

NOINLINE void prepare(void)
{
	BURN(prepare_ticks);
}

NOINLINE void heavy_share(void)
{
	BURN(heavy_ticks);
}

NOINLINE void light_share(void)
{
	BURN(light_ticks);
}

int main(int argc, char **argv)
{
	long units = argument(argc, argv, 1, 1000, 1000000000);
	prepare_ticks = cost_of("prepare", 1000);
	heavy_ticks = cost_of("heavy_share", 2500);
	light_ticks = cost_of("light_share", 1500);

	double start = seconds_now();
	for (long i = 0; i < units; i++) {
		prepare();
#pragma omp parallel for num_threads(2) schedule(static, 1)
		for (int share = 0; share < 2; share++)
			(share ? heavy_share : light_share)();
		unit_done();
	}
	print_throughput(start);
	return 0;
}
