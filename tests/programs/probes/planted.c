/*
 * Serves requests, of which one in a hundred is slow for a known reason: planted CAUSE COUNT. It
 * leaves its own percentiles in the file "percentiles".
 */
#define _GNU_SOURCE
#include <kerf/probe.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define PAGES 4000

static const char *cause;

static long now(clockid_t clock)
{
	struct timespec time;

	clock_gettime(clock, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static void spin(long ns)
{
	for (long end = now(CLOCK_MONOTONIC) + ns; now(CLOCK_MONOTONIC) < end;)
		;
}

/* So much work, however often it is interrupted. */
static void work(long ns)
{
	for (long end = now(CLOCK_THREAD_CPUTIME_ID) + ns; now(CLOCK_THREAD_CPUTIME_ID) < end;)
		spin(20000);
}

KEPT void parse(void)
{
	spin(5000);
}

KEPT void look_up(int is_slow, char *fresh)
{
	spin(10000);
	if (is_slow && !strcmp(cause, "segment"))
		work(20000000);
	if (is_slow && !strcmp(cause, "sleep"))
		usleep(20000);
	for (long page = 0; fresh && page < PAGES; page++)
		fresh[page * 4096] = 1;
}

KEPT void reply(void)
{
	spin(5000);
}

KEPT void handle(int is_slow, char *fresh)
{
	KERF_TXN_BEGIN(request);
	parse();
	KERF_PROBE_VALUE(parsed, is_slow);
	look_up(is_slow, fresh);
	KERF_PROBE(found);
	reply();
	KERF_TXN_END(request);
}

static void *be_rival(void *unused)
{
	for (;;)
		spin(1000000);
	return unused;
}

static void start_rival(void)
{
	pthread_t rival;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(sched_getcpu(), &one);
	sched_setaffinity(0, sizeof(one), &one);
	pthread_create(&rival, NULL, be_rival, NULL);
}

static char *map_fresh_pages(void)
{
	char *pages = mmap(NULL, PAGES * 4096L, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	madvise(pages, PAGES * 4096L, MADV_NOHUGEPAGE);
	return pages;
}

static int compare(const void *a, const void *b)
{
	return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

int main(int argc, char **argv)
{
	long count = atol(argv[2]), *times = calloc(count, sizeof(long));
	FILE *file;

	cause = argv[1];
	if (!strcmp(cause, "rival"))
		start_rival();
	for (long i = 0; i < count; i++) {
		int is_slow = i % 100 == 50;
		char *fresh = is_slow && !strcmp(cause, "faults") ? map_fresh_pages() : NULL;
		long start = now(CLOCK_MONOTONIC);

		handle(is_slow, fresh);
		times[i] = now(CLOCK_MONOTONIC) - start;
		if (fresh)
			munmap(fresh, PAGES * 4096L);
	}
	qsort(times, count, sizeof(long), compare);
	file = fopen("percentiles", "w");
	fprintf(file, "%ld %ld\n", times[count / 2 - 1], times[count / 1000 * 999 - 1]);
	return fclose(file);
}
