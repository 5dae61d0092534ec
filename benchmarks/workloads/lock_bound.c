// Two workers run prepare (43% of CPU time), then update and log_change locked.
// Cutting prepare saves 0; cutting update by 25/50/75% saves 12.5/25/31%.
#include "workload.h"

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_long units_left;
static long prepare_ticks, update_ticks, log_ticks;

NOINLINE void prepare(void)
{
	BURN(prepare_ticks);
}

NOINLINE void update(void)
{
	BURN(update_ticks);
}

NOINLINE void log_change(void)
{
	BURN(log_ticks);
}

static void *run_worker(void *unused)
{
	while (atomic_fetch_sub(&units_left, 1) > 0) {
		prepare();
		pthread_mutex_lock(&table_lock);
		update();
		log_change();
		pthread_mutex_unlock(&table_lock);
		unit_done();
	}
	return unused;
}

int main(int argc, char **argv)
{
	atomic_store(&units_left, argument(argc, argv, 1, 1000, 1000000000));
	prepare_ticks = cost_of("prepare", 1500);
	update_ticks = cost_of("update", 1000);
	log_ticks = cost_of("log_change", 1000);

	double start = seconds_now();
	pthread_t other = start_partner(run_worker);
	run_worker(NULL);
	pthread_join(other, NULL);
	print_throughput(start);
	return 0;
}
