// A child process runs produce and writes to a pipe, which holds 16 items; its parent runs consume.
// Cutting consume by p saves min(p, 40%), produce 0.
#include "workload.h"

#include <sys/wait.h>
#include <unistd.h>

static long produce_ticks, consume_ticks;

NOINLINE void produce(void)
{
	BURN(produce_ticks);
}

NOINLINE void consume(void)
{
	BURN(consume_ticks);
}

int main(int argc, char **argv)
{
	static char item[4096];
	long units = argument(argc, argv, 1, 1000, 1000000000);
	int ends[2];
	produce_ticks = cost_of("produce", 1200);
	consume_ticks = cost_of("consume", 2000);
	if (pipe(ends) != 0)
		die("cannot create a pipe");

	double start = seconds_now();
	if (fork() == 0) {
		close(ends[0]);
		pin_to(1);
		for (long i = 0; i < units; i++) {
			produce();
			if (write(ends[1], item, sizeof item) != sizeof item)
				die("cannot write to the pipe");
		}
		return 0;
	}
	close(ends[1]);
	pin_to(0);
	while (read(ends[0], item, sizeof item) == sizeof item) {
		consume();
		unit_done();
	}
	wait(NULL);
	print_throughput(start);
	return 0;
}
