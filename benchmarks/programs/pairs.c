/*
 * pairs COUNT THREADS [regular]: prints the nanoseconds that a malloc and its free take, twelve
 * frames deep. Sizes and lifetimes are random, or else repeat.
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 12
#define LIVE 256
#define MAX_THREADS 16

static long count;
static int is_regular;

/* Four routes, taken in turn, so that a stack is never the last one. */
static __attribute__((noinline)) void *descend(int depth, long route, size_t size)
{
	void *block;

	if (depth == 1)
		block = malloc(size);
	else if ((depth == DEPTH && route & 1) || (depth == DEPTH / 2 && route & 2))
		block = (char *)descend(depth - 1, route + 4, size);
	else
		block = descend(depth - 1, route, size);
	__asm__ volatile("" : "+r"(block));
	return block;
}

static void *work(void *unused)
{
	void *live[LIVE] = { 0 };
	unsigned long state = 1;

	for (long i = 0; i < count; i++) {
		unsigned long choice;

		state = state * 6364136223846793005 + 1;
		choice = is_regular ? (unsigned long)i : state >> 33;
		free(live[choice % LIVE]);
		live[choice % LIVE] = descend(DEPTH, i, 16 + choice / LIVE % 256);
	}
	for (int i = 0; i < LIVE; i++)
		free(live[i]);
	return unused;
}

int main(int argc, char **argv)
{
	long threads = argc >= 3 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t workers[MAX_THREADS];
	struct timespec start, end;

	if (threads < 1 || threads > MAX_THREADS)
		return 2;
	count = strtol(argv[1], NULL, 10);
	is_regular = argc > 3;
	clock_gettime(CLOCK_MONOTONIC, &start);
	for (long i = 0; i < threads; i++)
		pthread_create(&workers[i], NULL, work, NULL);
	for (long i = 0; i < threads; i++)
		pthread_join(workers[i], NULL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("pair %f\n",
	       ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
		       (double)(count * threads));
	return 0;
}
