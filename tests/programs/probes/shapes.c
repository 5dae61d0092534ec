/* Transactions of every shape: shapes MODE... */
#define _GNU_SOURCE
#include <fcntl.h>
#include <kerf/probe.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define KEPT __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#define REQUESTS 1000
#define WORKERS 3

static int queue[2];
static jmp_buf way_out;
static volatile long sink;

KEPT void step(void)
{
	sink++;
}

KEPT void submit(long id)
{
	sink += write(queue[1], &id, sizeof(id));
}

KEPT void complete(const char *unused, long id)
{
	step();
}

KEPT void handle(int kind)
{
	if (kind == -1)
		longjmp(way_out, 1);
	step();
}

KEPT void recurse(int depth)
{
	if (depth)
		recurse(depth - 1);
}

static void *resume_requests(void *unused)
{
	for (long id; read(queue[0], &id, sizeof(id)) > 0;) {
		KERF_TXN_RESUME(request, id);
		KERF_PROBE(working);
		complete("", id);
		KERF_TXN_END(request);
	}
	return unused;
}

static void across_threads(void)
{
	pthread_t workers[WORKERS];

	sink += pipe(queue);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, resume_requests, NULL);
	for (long id = 0; id < REQUESTS; id++) {
		KERF_TXN_BEGIN(request);
		KERF_TXN_SUSPEND(request, id);
		submit(id);
	}
	close(queue[1]);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
}

KEPT void submit_and_wait(long id)
{
	pthread_t worker;

	sink += pipe(queue);
	submit(id);
	close(queue[1]);
	pthread_create(&worker, NULL, resume_requests, NULL);
	pthread_join(worker, NULL);
	close(queue[0]);
}

static void overtaken(void)
{
	for (long id = 0; id < 10; id++)
		submit_and_wait(id);
}

/* As fibers do: a request that waits lets the next one run. */
KEPT void serve_fiber(long id)
{
	KERF_TXN_SCOPE(request);

	KERF_TXN_SUSPEND(request, id);
	if (id % 4)
		serve_fiber(id - 1);
	KERF_TXN_RESUME(request, id);
}

static void fibers(void)
{
	for (long id = 3; id < REQUESTS; id += 4)
		serve_fiber(id);
}

static void one_at_a_time(void)
{
	queue[1] = open("/dev/null", O_WRONLY);
	for (long i = 0; i < REQUESTS; i++) {
		submit(7);
		handle((int)i % 4 - 3 ? 1 : -5);
		complete("", 7);
	}
}

static void routes(void)
{
	for (int i = 0; i < REQUESTS; i++) {
		KERF_TXN_BEGIN(request);
		KERF_PROBE_VALUE(parsed, i % 4);
		if (i % 10 == 0)
			KERF_PROBE(missed);
		for (int row = 0; i % 10 == 1 && row < 2 + i % 7; row++)
			KERF_PROBE(row);
		KERF_PROBE(found);
		KERF_TXN_END(request);
	}
}

static void countless_routes(void)
{
	for (int i = 0; i < 8192; i++) {
		KERF_TXN_BEGIN(request);
#define MAYBE(bit)                                                                                 \
	if (i >> bit & 1)                                                                          \
	KERF_PROBE(bit##_set)
		MAYBE(0);
		MAYBE(1);
		MAYBE(2);
		MAYBE(3);
		MAYBE(4);
		MAYBE(5);
		MAYBE(6);
		MAYBE(7);
		MAYBE(8);
		MAYBE(9);
		MAYBE(10);
		MAYBE(11);
		MAYBE(12);
		KERF_PROBE_VALUE(parsed, i);
		KERF_TXN_END(request);
	}
}

static void long_one(void)
{
	KERF_TXN_BEGIN(request);
	for (int i = 0; i < 100000; i++)
		step();
	KERF_TXN_END(done);
}

static void cut_off(void)
{
	if (!setjmp(way_out))
		handle(-1);
	handle(0);
	recurse(99);
}

static void *flood(void *unused)
{
	for (int i = 0; i < 1000000; i++) {
		KERF_TXN_BEGIN(request);
		KERF_PROBE(found);
		KERF_TXN_END(request);
	}
	return unused;
}

static void overload(void)
{
	flood(NULL);
}

static void forks(void)
{
	for (int i = 0; i < 4; i++)
		if (!fork())
			exit((routes(), 0));
	while (wait(NULL) > 0)
		;
}

KEPT void touch(char *pages, int count)
{
	for (int i = 0; i < count; i++)
		pages[i * 4096] = 1;
}

static void faults(void)
{
	for (int i = 0; i < 100; i++) {
		char *pages = mmap(NULL, 10 * 4096, PROT_READ | PROT_WRITE,
				   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		KERF_TXN_BEGIN(request);
		touch(pages, 3);
		KERF_PROBE(parsed);
		touch(pages + 3 * 4096, 7);
		KERF_TXN_END(request);
		munmap(pages, 10 * 4096);
	}
}

static void close_all(void)
{
	step();
	closefrom(3);
	printf("%d\n", open("/dev/null", O_RDONLY));
	step();
}

static void next_descriptor(void)
{
	step();
	printf("%d\n", open("/dev/null", O_RDONLY));
}

static void print_faults_in_flood(void)
{
	struct rusage before, after;

	flood(NULL);
	getrusage(RUSAGE_THREAD, &before);
	flood(NULL);
	getrusage(RUSAGE_THREAD, &after);
	printf("%ld\n", after.ru_minflt - before.ru_minflt);
}

static void *print_faults_of_first_events(void *unused)
{
	struct rusage before, after;

	getrusage(RUSAGE_THREAD, &before);
	routes();
	getrusage(RUSAGE_THREAD, &after);
	printf("%ld\n", after.ru_minflt - before.ru_minflt);
	return unused;
}

static void new_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, print_faults_of_first_events, NULL);
	pthread_join(thread, NULL);
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} modes[] = {
		{ "across_threads", across_threads },
		{ "overtaken", overtaken },
		{ "fibers", fibers },
		{ "one_at_a_time", one_at_a_time },
		{ "routes", routes },
		{ "countless_routes", countless_routes },
		{ "long_one", long_one },
		{ "cut_off", cut_off },
		{ "overload", overload },
		{ "forks", forks },
		{ "new_thread", new_thread },
		{ "faults", faults },
		{ "close_all", close_all },
		{ "next_descriptor", next_descriptor },
		{ "print_faults_in_flood", print_faults_in_flood },
	};

	for (char **name = argv + 1; *name; name++)
		for (size_t i = 0; i < sizeof(modes) / sizeof(*modes); i++)
			if (!strcmp(*name, modes[i].name))
				modes[i].run();
	return 0;
}
