/* Prints the nanoseconds that a malloc and its free take, twelve frames deep. pairs COUNT THREADS
 */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 12
#define LIVE 256
#define MAX_THREADS 16

static long count;

/* Each pair goes down and up again by one of two routes, so that its stack is not the last one's.
 */
static __attribute__((noinline)) void *descend(int depth, long i)
{
	void *block;

	if (depth == 1)
		block = malloc(16 + i % 7 * 16);
	else if (depth == DEPTH / 2 && i % 2)
		block = (char *)descend(depth - 1, i + 2);
	else
		block = descend(depth - 1, i);
	__asm__ volatile("" : "+r"(block));
	return block;
}

static void *work(void *unused)
{
	void *live[LIVE] = { 0 };

	for (long i = 0; i < count; i++) {
		free(live[i % LIVE]);
		live[i % LIVE] = i % 4 < 2 ? descend(DEPTH, i) : descend(DEPTH, i + 4);
	}
	for (int i = 0; i < LIVE; i++)
		free(live[i]);
	return unused;
}

int main(int argc, char **argv)
{
	long threads = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
	pthread_t workers[MAX_THREADS];
	struct timespec start, end;

	if (threads < 1 || threads > MAX_THREADS)
		return 2;
	count = strtol(argv[1], NULL, 10);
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
