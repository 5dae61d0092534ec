// Two threads run 100 functions each for every unit. The main thread has more to do, so only its
// functions matter, and of those main_42 most. The helper's hottest three each take longer than it.
#include "workload.h"

// The formatter finds no stable layout for a run of macro calls.
// clang-format off
#define TEN(each, thread, tens) \
	each(thread, tens, 0) each(thread, tens, 1) each(thread, tens, 2) each(thread, tens, 3) \
	each(thread, tens, 4) each(thread, tens, 5) each(thread, tens, 6) each(thread, tens, 7) \
	each(thread, tens, 8) each(thread, tens, 9)
#define HUNDRED(each, thread) \
	TEN(each, thread, 0) TEN(each, thread, 1) TEN(each, thread, 2) TEN(each, thread, 3) \
	TEN(each, thread, 4) TEN(each, thread, 5) TEN(each, thread, 6) TEN(each, thread, 7) \
	TEN(each, thread, 8) TEN(each, thread, 9)
// clang-format on

#define DEFINE(thread, tens, ones)                                                                 \
	NOINLINE void thread##_##tens##ones(void)                                                  \
	{                                                                                          \
		BURN(thread##_ticks[10 * (tens) + (ones)]);                                        \
	}
#define CALL(thread, tens, ones) thread##_##tens##ones();

static long units, main_ticks[100], helper_ticks[100];
static pthread_barrier_t barrier;

HUNDRED(DEFINE, main)
HUNDRED(DEFINE, helper)

static void *run_helper(void *unused)
{
	for (long i = 0; i < units; i++) {
		HUNDRED(CALL, helper)
		pthread_barrier_wait(&barrier);
	}
	return unused;
}

int main(int argc, char **argv)
{
	units = argument(argc, argv, 1, 1000, 1000000000);
	for (int i = 0; i < 100; i++) {
		main_ticks[i] = 20 + i % 7 * 10;
		helper_ticks[i] = i % 40 == 7 ? 600 : 10 + i % 5 * 5;
	}
	main_ticks[42] = cost_of("main_42", 400);
	main_ticks[77] = 200;
	pthread_barrier_init(&barrier, NULL, 2);

	double start = seconds_now();
	pthread_t helper = start_partner(run_helper);
	for (long i = 0; i < units; i++) {
		HUNDRED(CALL, main)
		pthread_barrier_wait(&barrier);
		unit_done();
	}
	pthread_join(helper, NULL);
	print_throughput(start);
	return 0;
}
