// produce feeds consume through argv[2] slots (default 4) guarded by futexes.
// Cutting consume by p saves min(p, 40%), produce 0; one slot: 5p/8 and 3p/8.
#include "workload.h"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_uint free_slots, full_slots;
static long units, produce_ticks, consume_ticks;

NOINLINE void produce(void)
{
	BURN(produce_ticks);
}

NOINLINE void consume(void)
{
	BURN(consume_ticks);
}

// Each counter has a single taker, so it cannot drop between test and take.
static void take(atomic_uint *counter)
{
	while (atomic_load(counter) == 0)
		syscall(SYS_futex, counter, FUTEX_WAIT_BITSET_PRIVATE, 0, NULL, NULL,
			FUTEX_BITSET_MATCH_ANY);
	atomic_fetch_sub(counter, 1);
}

static void give(atomic_uint *counter)
{
	if (atomic_fetch_add(counter, 1) == 0)
		syscall(SYS_futex, counter, FUTEX_WAKE_PRIVATE, 1, NULL, NULL, 0);
}

static void *run_producer(void *unused)
{
	for (long i = 0; i < units; i++) {
		take(&free_slots);
		produce();
		give(&full_slots);
	}
	return unused;
}

int main(int argc, char **argv)
{
	units = argument(argc, argv, 1, 1000, 1000000000);
	atomic_store(&free_slots, (unsigned)argument(argc, argv, 2, 4, 64));
	produce_ticks = cost_of("produce", 1200);
	consume_ticks = cost_of("consume", 2000);

	double start = seconds_now();
	pthread_t producer = start_partner(run_producer);
	for (long i = 0; i < units; i++) {
		take(&full_slots);
		consume();
		unit_done();
		give(&free_slots);
	}
	pthread_join(producer, NULL);
	print_throughput(start);
	return 0;
}
