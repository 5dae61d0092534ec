// produce feeds consume over a socketpair, argv[2] items (default 4) in flight.
// Cutting consume by p saves min(p, 40%), produce 0; one item: 5p/8 and 3p/8.
#include "workload.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
	PRODUCER,
	CONSUMER
};

static int ends[2];
static long units, produce_ticks, consume_ticks;

NOINLINE void produce(void)
{
	BURN(produce_ticks);
}

NOINLINE void consume(void)
{
	BURN(consume_ticks);
}

static void receive_token(int fd)
{
	char token;
	ssize_t count;
	do
		count = read(fd, &token, 1);
	while (count < 0 && errno == EINTR);
	if (count != 1)
		die("cannot read from the socket");
}

static void send_token(int fd)
{
	ssize_t count;
	do
		count = write(fd, "x", 1);
	while (count < 0 && errno == EINTR);
	if (count != 1)
		die("cannot write to the socket");
}

static void *run_producer(void *unused)
{
	for (long i = 0; i < units; i++) {
		receive_token(ends[PRODUCER]);
		produce();
		send_token(ends[PRODUCER]);
	}
	return unused;
}

int main(int argc, char **argv)
{
	units = argument(argc, argv, 1, 1000, 1000000000);
	long window = argument(argc, argv, 2, 4, 64);
	produce_ticks = cost_of("produce", 1200);
	consume_ticks = cost_of("consume", 2000);
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
		die("cannot create a socketpair");
	for (long i = 0; i < window; i++)
		send_token(ends[CONSUMER]);

	double start = seconds_now();
	pthread_t producer = start_partner(run_producer);
	for (long i = 0; i < units; i++) {
		receive_token(ends[CONSUMER]);
		consume();
		unit_done();
		send_token(ends[CONSUMER]);
	}
	pthread_join(producer, NULL);
	print_throughput(start);
	return 0;
}
