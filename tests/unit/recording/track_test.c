/* Random events, written through tracks and read back, against a list for each thread. */
#include "recording/track.h"

#include "recording/recording.h"
#include "recording/writer.h"
#include "scratch.h"

#define THREADS_PER_PROCESS 7

typedef struct {
	KerfEventClass class;
	uint64_t time, id, payload[3];
	uint64_t lost_so_far;
} Event;

typedef struct {
	KerfTrack track;
	GArray *events;
	uint64_t time, lost;
	uint64_t events_read, lost_read;
} Thread;

typedef struct {
	unsigned thread_count, steps;
	int calm; /* each kind of upset comes once in so many steps */
	GRand *rand;
	Thread *threads;
	uint64_t now, emitted, read;
	size_t longest_packet;
} Run;

/* As format.h lists them. */
static const size_t payload_words[] = {
	[KERF_EVENT_ENTER_ARGUMENT] = 1, [KERF_EVENT_SAMPLE] = 1,       [KERF_EVENT_LEAVE] = 1,
	[KERF_EVENT_LATE_EXIT] = 3,      [KERF_EVENT_UNTIMED_CALL] = 2,
};

static bool is_upset(Run *run)
{
	return g_rand_int_range(run->rand, 0, run->calm) == 0;
}

static uint64_t pick_time(Run *run, const Thread *thread)
{
	const uint64_t wrap = UINT64_C(1) << KERF_TIME_BITS;

	run->now += g_rand_int_range(run->rand, 0, 1000);
	if (is_upset(run))
		return run->now - g_rand_int_range(run->rand, 0, 1000000);
	if (!is_upset(run) || g_rand_int_range(run->rand, 0, 4))
		return run->now;
	/* Just short of what an event's own bits can span, just that, or more. */
	uint64_t time = thread->time + wrap * g_rand_int_range(run->rand, 1, 3) +
			g_rand_int_range(run->rand, -1, 2);

	run->now = MAX(run->now, time);
	return time;
}

static void emit_event(Run *run, Thread *thread, uint64_t time)
{
	Event event = {
		.class = g_rand_int_range(run->rand, KERF_EVENT_ENTER, KERF_EVENT_UNTIMED_CALL + 1),
		.time = thread->time,
		.id = g_rand_int_range(run->rand, 0, KERF_MAX_HOOKS + 1),
		.lost_so_far = thread->lost,
	};
	size_t words = payload_words[event.class];

	for (size_t i = 0; i < words; i++) {
		event.payload[i] = (uint64_t)g_rand_int(run->rand) << 32;
		event.payload[i] |= g_rand_int(run->rand);
	}
	if (!words) {
		kerf_track_add_call(&thread->track, event.class, time, event.id);
	} else if (event.class == KERF_EVENT_ENTER_ARGUMENT) {
		uint64_t *room = kerf_track_reserve(&thread->track, &time, 2);

		room[0] = kerf_pack_call(event.class, time, event.id);
		room[1] = event.payload[0];
	} else {
		event.id = (uint32_t)event.payload[0];
		memcpy(kerf_track_add_event(&thread->track, event.class, time, words),
		       event.payload, words * sizeof(uint64_t));
	}
	g_array_append_val(thread->events, event);
	run->emitted++;
}

static void step(Run *run, Thread *thread)
{
	uint64_t time = pick_time(run, thread);

	thread->time = MAX(thread->time, time);
	if (is_upset(run)) {
		uint64_t count = g_rand_int_range(run->rand, 1, 1000);

		kerf_track_add_gap(&thread->track, time, time, count);
		thread->lost += count;
		run->emitted += count;
	} else {
		emit_event(run, thread, time);
	}
	if (is_upset(run) && g_rand_boolean(run->rand))
		kerf_track_close(&thread->track);
}

static void write_recording(Run *run)
{
	g_autoptr(KerfWriter) writer = kerf_writer_create("run.kerf", NULL);

	assert_non_null(writer);
	writer->manifest->clock = g_strdup("monotonic");
	writer->manifest->clock_hz = 1000000000;
	for (unsigned i = 0; i < run->thread_count; i++)
		kerf_track_init(&run->threads[i].track, writer->streams,
				i % 5 == 4 ? KERF_LANE_PERF : KERF_LANE_RINGS,
				i / THREADS_PER_PROCESS + 1, i + 1);
	for (unsigned done = 0; done < run->steps;) {
		Thread *thread = &run->threads[g_rand_int(run->rand) % run->thread_count];

		for (int burst = g_rand_int_range(run->rand, 1, 20); burst; burst--, done++)
			step(run, thread);
		if (is_upset(run) && g_rand_int_range(run->rand, 0, run->calm) == 0)
			kerf_streams_flush(writer->streams);
	}
	kerf_streams_flush(writer->streams);
	assert_int_equal(kerf_streams_get_error(writer->streams), 0);
	assert_true(kerf_writer_finish(writer, NULL));
	assert_int_equal(writer->manifest->events + kerf_streams_count_lost(writer->streams),
			 run->emitted);
}

static bool check_packet(const KerfPacket *packet, void *data)
{
	Run *run = data;
	KerfEventCursor cursor = kerf_events_begin(packet);
	KerfEvent event;
	Thread *thread;

	assert_in_range(packet->tid, 1, run->thread_count);
	assert_int_equal(packet->pid, (packet->tid - 1) / THREADS_PER_PROCESS + 1);
	thread = &run->threads[packet->tid - 1];
	thread->lost_read += packet->lost_before;
	run->longest_packet = MAX(run->longest_packet, packet->word_count * sizeof(uint64_t));
	for (; kerf_events_next(&cursor, &event); run->read++) {
		const Event *expected;

		assert_true(thread->events_read < thread->events->len);
		expected = &g_array_index(thread->events, Event, thread->events_read++);
		assert_int_equal(event.class, expected->class);
		assert_int_equal(event.time, expected->time);
		assert_in_range(event.time, packet->begin, packet->end);
		assert_int_equal(event.id, expected->id);
		assert_memory_equal(event.payload, expected->payload,
				    payload_words[event.class % G_N_ELEMENTS(payload_words)] *
					    sizeof(uint64_t));
		assert_int_equal(thread->lost_read, expected->lost_so_far);
	}
	return cursor.next == cursor.end;
}

/* Returns the number of streams. */
static unsigned assert_round_trip(Run *run, guint32 seed)
{
	g_autoptr(GRand) rand = g_rand_new_with_seed(seed);
	g_autofree Thread *threads = g_new0(Thread, run->thread_count);
	g_autoptr(KerfRecording) recording = NULL;
	g_autoptr(GError) error = NULL;

	run->rand = rand;
	run->threads = threads;
	run->now = (UINT64_C(3) << KERF_TIME_BITS) - 100000; /* the low bits soon wrap */
	for (unsigned i = 0; i < run->thread_count; i++)
		threads[i].events = g_array_new(FALSE, FALSE, sizeof(Event));
	write_recording(run);
	recording = kerf_recording_open("run.kerf", &error);
	if (!recording || !kerf_recording_read(recording, check_packet, run, NULL, &error)) {
		fail_msg("seed %u: %s", seed, error->message);
		return 0;
	}
	assert_int_equal(run->read, recording->manifest->events);
	for (unsigned i = 0; i < run->thread_count; i++) {
		assert_int_equal(threads[i].events_read, threads[i].events->len);
		assert_int_equal(threads[i].lost_read, threads[i].lost);
		g_array_unref(threads[i].events);
	}
	return recording->stream_sizes->len;
}

static void survives_constant_upsets(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < 8; seed++)
		assert_round_trip(&(Run){ .thread_count = seed + 1, .steps = 1000, .calm = 3 },
				  seed);
}

static void many_threads_share_streams(void **state G_GNUC_UNUSED)
{
	for (guint32 seed = 0; seed < 2; seed++) {
		Run run = { .thread_count = 600, .steps = 20000, .calm = seed ? 40 : 400 };

		assert_in_range(assert_round_trip(&run, seed), 200, 400);
	}
}

static void busy_threads_fill_packets(void **state G_GNUC_UNUSED)
{
	Run run = { .thread_count = 2, .steps = 100000, .calm = 100000 };

	assert_round_trip(&run, 1);
	assert_in_range(run.longest_packet, KERF_PACKET_MAX_BYTES - 256, KERF_PACKET_MAX_BYTES);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(survives_constant_upsets),
		scratch_test(many_threads_share_streams),
		scratch_test(busy_threads_fill_packets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
