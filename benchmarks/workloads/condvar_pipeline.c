// produce feeds consume through argv[2] slots (default 4) guarded by condvars.
// Cutting consume by p saves min(p, 40%), produce 0; one slot: 5p/8 and 3p/8.
#include "workload.h"

struct counter {
	pthread_mutex_t lock;
	pthread_cond_t positive;
	long value;
};

static struct counter free_slots = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 };
static struct counter full_slots = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, 0 };
static long units, produce_ticks, consume_ticks;

NOINLINE void produce(void)
{
	BURN(produce_ticks);
}

NOINLINE void consume(void)
{
	BURN(consume_ticks);
}

static void take(struct counter *counter)
{
	pthread_mutex_lock(&counter->lock);
	while (counter->value == 0)
		pthread_cond_wait(&counter->positive, &counter->lock);
	counter->value--;
	pthread_mutex_unlock(&counter->lock);
}

static void give(struct counter *counter)
{
	pthread_mutex_lock(&counter->lock);
	counter->value++;
	pthread_mutex_unlock(&counter->lock);
	pthread_cond_signal(&counter->positive);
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
	free_slots.value = argument(argc, argv, 2, 4, 64);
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
