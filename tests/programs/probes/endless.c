/*
 * Work for long runs: endless MODE COUNT [THREADS]. With a COUNT of 0 it goes on until the file
 * "stop" exists. It prints how many requests it served, and the longest as its own clock has it.
 */
#define _GNU_SOURCE
#include <kerf/probe.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define MAX_THREADS 1000
#define SLOW_EVERY 1000
#define SLOW_US 6000

static long count, threads = 1;
static atomic_long served, longest;
static volatile long sink;
static int requests[2], replies[2];

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000 + time.tv_nsec;
}

static int goes_on(long i)
{
	return count ? i < count : i % 1000 || access("stop", F_OK) != 0;
}

static void serve(long start)
{
	long took = now() - start, most = longest;

	while (took > most && !atomic_compare_exchange_weak(&longest, &most, took))
		;
	served++;
}

static int is_slow(long i)
{
	return i % SLOW_EVERY == SLOW_EVERY / 2;
}

KEPT void look_up(long i)
{
	if (is_slow(i))
		usleep(SLOW_US);
}

KEPT void handle(long kind, long i)
{
	KERF_TXN_BEGIN(request);
	KERF_PROBE_VALUE(numbered, i);
	look_up(i);
	if (kind)
		KERF_PROBE(odd);
	KERF_TXN_END(request);
}

KEPT void submit(long key)
{
	sink += key;
}

KEPT void complete(long key)
{
	sink += key;
}

/* Three events for each request, and none is slow. */
static void *flood(void *unused)
{
	long i;

	for (i = 0; goes_on(i); i++) {
		KERF_TXN_BEGIN(request);
		KERF_PROBE_VALUE(numbered, i);
		KERF_TXN_END(request);
		if (threads > 10 && i % 100 == 99)
			usleep(100);
	}
	served += i;
	return unused;
}

static void *mixed(void *unused)
{
	for (long i = 0; goes_on(i); i++) {
		long start = now();

		handle(i % 2, i);
		serve(start);
	}
	return unused;
}

/* Fast requests go on all the while that a slow one is suspended. */
static void *event_loop(void *unused)
{
	for (long i = 0; goes_on(i); i++) {
		KERF_TXN_BEGIN(waiting);
		KERF_TXN_SUSPEND(waiting, 1);
		for (long end = now() + SLOW_US * 1000L; now() < end; served++)
			handle(0, 0);
		KERF_TXN_RESUME(waiting, 1);
		KERF_TXN_END(waiting);
	}
	return unused;
}

static void *work(void *unused)
{
	for (long i; read(requests[0], &i, sizeof(i)) > 0; sink += write(replies[1], "", 1)) {
		KERF_TXN_RESUME(request, 7);
		look_up(i);
		complete(7);
		KERF_TXN_END(request);
	}
	return unused;
}

/* Every request has the same key, and goes to one of three workers. */
static void *relay(void *unused)
{
	pthread_t worker;

	sink += pipe(requests) + pipe(replies);
	for (int i = 0; i < 3; i++)
		pthread_create(&worker, NULL, work, NULL);
	for (long i = 0; goes_on(i); i++) {
		long start = now();

		KERF_TXN_BEGIN(request);
		submit(7);
		KERF_TXN_SUSPEND(request, 7);
		sink += write(requests[1], &i, sizeof(i));
		sink += read(replies[0], &(char){ 0 }, 1);
		serve(start);
	}
	return unused;
}

KEPT void inner(void)
{
	KERF_TXN_BEGIN(second);
	usleep(SLOW_US);
}

/* It begins in one slow transaction and ends after another, which inner() began before. */
KEPT void outer(void)
{
	usleep(SLOW_US);
	KERF_TXN_END(first);
	inner();
	KERF_TXN_END(second);
	usleep(5 * SLOW_US);
}

static void *straddle(void *unused)
{
	for (long i = 0; goes_on(i); i++) {
		KERF_TXN_BEGIN(first);
		outer();
	}
	return unused;
}

KEPT void left(unsigned long path, int depth);
KEPT void right(unsigned long path, int depth);

static inline __attribute__((always_inline)) void descend(unsigned long path, int depth)
{
	for (int i = 0; !depth && i < 5000; i++)
		sink++;
	if (depth)
		(path % 2 ? left : right)(path / 2, depth - 1);
}

void left(unsigned long path, int depth)
{
	descend(path, depth);
}

void right(unsigned long path, int depth)
{
	descend(path, depth);
}

/* No two samples have the same stack. COUNT is in milliseconds of CPU time. */
static void *stacks(void *unused)
{
	while (clock() < count * (CLOCKS_PER_SEC / 1000))
		descend((unsigned long)random() << 31 | random(), 60);
	return unused;
}

static void *one_request(void *unused)
{
	handle(0, 0);
	served++;
	return unused;
}

static void *churn(void *unused)
{
	for (long i = 0; goes_on(i); i++) {
		pthread_t thread;

		pthread_create(&thread, NULL, one_request, NULL);
		pthread_join(thread, NULL);
	}
	return unused;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void *(*run)(void *);
	} modes[] = { { "flood", flood },       { "mixed", mixed },
		      { "relay", relay },       { "event_loop", event_loop },
		      { "straddle", straddle }, { "stacks", stacks },
		      { "churn", churn } };
	static pthread_t all[MAX_THREADS];
	size_t mode = 0;

	while (strcmp(argv[1], modes[mode].name))
		mode++;
	count = atol(argv[2]);
	threads = argc > 3 ? atol(argv[3]) : 1;
	for (long i = 0; i < threads; i++)
		pthread_create(&all[i], NULL, modes[mode].run, NULL);
	for (long i = 0; i < threads; i++)
		pthread_join(all[i], NULL);
	printf("%ld %ld\n", served, longest);
	return 0;
}
