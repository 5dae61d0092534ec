// A client calls submit, and a server thread runs look_up, respond and then tidy, while the client
// thinks. Cutting look_up by p takes nearly p off the latency, and tidy nothing.
// It prints the latency's inverse as its throughput.
#include "workload.h"

#include <semaphore.h>

static sem_t requests, replies;
static long units, look_up_ticks, tidy_ticks;
static double submitted_at, total_latency;

NOINLINE void look_up(void)
{
	BURN(look_up_ticks);
}

NOINLINE void tidy(void)
{
	BURN(tidy_ticks);
}

NOINLINE void submit(void)
{
	submitted_at = seconds_now();
	sem_post(&requests);
}

NOINLINE void respond(void)
{
	total_latency += seconds_now() - submitted_at;
	sem_post(&replies);
}

static void *run_server(void *unused)
{
	for (long i = 0; i < units; i++) {
		sem_wait(&requests);
		look_up();
		respond();
		tidy();
	}
	return unused;
}

int main(int argc, char **argv)
{
	units = argument(argc, argv, 1, 1000, 1000000000);
	look_up_ticks = cost_of("look_up", 1200);
	tidy_ticks = cost_of("tidy", 1200);
	sem_init(&requests, 0, 0);
	sem_init(&replies, 0, 0);

	pthread_t server = start_partner(run_server);
	for (long i = 0; i < units; i++) {
		submit();
		sem_wait(&replies);
		unit_done();
		nanosleep(&(struct timespec){ 0, 2000000 }, NULL);
	}
	pthread_join(server, NULL);
	print_throughput(seconds_now() - total_latency);
	return 0;
}
