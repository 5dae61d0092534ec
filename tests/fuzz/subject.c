/* A small program with a little of everything. The seeds are this, and recordings of it. */
#include <kerf/probe.h>
#include <setjmp.h>
#include <stdlib.h>
#include <unistd.h>

static volatile long total;
static jmp_buf escape;

__attribute__((noinline)) static void sum(long count)
{
	for (long i = 0; i < count; i++)
		total += i;
	if (count == 1)
		longjmp(escape, 1);
}

__attribute__((noinline)) static void serve(long size)
{
	KERF_TXN_SCOPE(request);
	char *volatile block = malloc(size);

	KERF_PROBE_VALUE(size, size);
	sum(size);
	total += getppid();
	{
		KERF_SCOPE(reply);
		if (size % 3)
			free(block);
	}
	KERF_PROGRESS(done);
}

/* Takes the number of requests, and the size by which each exceeds the last. */
int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	if (!setjmp(escape))
		sum(1);
	for (long i = 1; i <= atol(argv[1]); i++) {
		serve((i % 8 + 1) * atol(argv[2]));
		KERF_TXN_BEGIN(job);
		KERF_TXN_SUSPEND(job, i);
		KERF_TXN_RESUME(job, i);
		KERF_TXN_END(job);
	}
	return 0;
}
