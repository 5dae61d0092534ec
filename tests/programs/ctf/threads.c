/* threads DIRECTORY: each thread writes streams of its own, and adds classes as it goes. */
#include <kerf/ctf.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#define THREADS 4
#define STREAMS 10
#define EVENTS 200

static kerf_ctf_trace *trace;
static kerf_ctf_clock *shared_clock;
static kerf_ctf_stream_class *stream_class;
static pthread_barrier_t start;

static void check(int result)
{
	if (result < 0) {
		fprintf(stderr, "%s\n", kerf_ctf_error());
		exit(1);
	}
}

static void write_stream(int thread, int round)
{
	kerf_ctf_stream *stream =
		kerf_ctf_stream_new(stream_class, KERF_CTF_OPTIONS(stream, .packet_bytes = 300));
	char name[32];

	snprintf(name, sizeof(name), "t%d_r%d", thread, round);

	kerf_ctf_event_class *event = kerf_ctf_event_class_new(
		stream_class, name, KERF_CTF_FIELDS({ "n", kerf_ctf_unsigned(trace, 32) }), NULL);

	check(kerf_ctf_trace_set_env_integer(trace, name, round));
	for (int i = 0; i < EVENTS; i++) {
		if (thread == 0)
			check(kerf_ctf_clock_set_time(shared_clock, round * EVENTS + i));
		check(KERF_CTF_WRITE(stream, event, KERF_CTF_NOW, i));
	}
	/* The others are left for the trace to close. */
	if (round % 2)
		check(kerf_ctf_stream_close(stream));
}

static void *work(void *thread)
{
	pthread_barrier_wait(&start);
	for (int round = 0; round < STREAMS; round++)
		write_stream(*(int *)thread, round);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREADS];
	int numbers[THREADS];

	trace = kerf_ctf_trace_new(argv[argc - 1], NULL);
	shared_clock = kerf_ctf_clock_new(trace, "ns", NULL);
	stream_class = kerf_ctf_stream_class_new(
		trace, KERF_CTF_OPTIONS(stream_class, .clock = shared_clock));
	pthread_barrier_init(&start, NULL, THREADS);
	for (int i = 0; i < THREADS; i++) {
		numbers[i] = i;
		pthread_create(&threads[i], NULL, work, &numbers[i]);
	}
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	check(kerf_ctf_trace_close(trace));
	return 0;
}
