/* A little of all that can be exported: CPU time, calls, allocations, and requests that change
 * thread. */
#define _GNU_SOURCE
#include <kerf/probe.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define REQUESTS 20
#define BURN_NS 100000000

static int queue[2];
static void *volatile block;
static volatile long sink;

KEPT void t_leaf(long size)
{
	block = malloc(size);
}

KEPT void t_handle(long id)
{
	KERF_PROBE_VALUE(handling, id);
	t_leaf(100);
	free(block);
	t_leaf(10);
}

KEPT void t_burn(void)
{
	for (struct timespec used = { 0 }; !used.tv_sec && used.tv_nsec < BURN_NS;) {
		for (int i = 0; i < 100000; i++)
			sink++;
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	}
}

KEPT void t_recurse(long depth)
{
	if (depth)
		t_recurse(depth - 1);
}

KEPT void t_quit(int status)
{
	exit(status);
}

static void *serve(void *unused)
{
	prctl(PR_SET_NAME, "w\"</script>\033\xff");
	for (long id; read(queue[0], &id, sizeof(id)) > 0;) {
		KERF_TXN_RESUME(request, id);
		t_handle(id);
		KERF_TXN_END(request);
	}
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t worker;

	if (argc > 1) {
		t_recurse(strtol(argv[1], NULL, 10));
		return 0;
	}
	sink = pipe(queue);
	pthread_create(&worker, NULL, serve, NULL);
	for (long id = 0; id < REQUESTS; id++) {
		KERF_TXN_BEGIN(request);
		KERF_TXN_SUSPEND(request, id);
		sink = write(queue[1], &id, sizeof(id));
	}
	close(queue[1]);
	pthread_join(worker, NULL);
	t_burn();
	KERF_TXN_BEGIN(request);
	t_quit(0);
}
