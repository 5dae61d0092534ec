/* What a reader gets of a recording that is still being written. */
#include <unistd.h>

#include "recording/recording.h"
#include "recording/writer.h"
#include "scratch.h"

typedef struct {
	uint64_t first, count;
} Seen;

static KerfWriter *create(uint64_t limit)
{
	KerfWriter *writer = kerf_writer_create("run.kerf", NULL);

	writer->manifest->clock = g_strdup("monotonic");
	writer->manifest->clock_hz = 1000000000;
	if (limit)
		kerf_writer_limit(writer, limit);
	assert_true(kerf_writer_checkpoint(writer, NULL));
	return writer;
}

/* Events have the times 1, 2, 3 and so on. */
static bool see_packet(const KerfPacket *packet, void *data)
{
	KerfEventCursor cursor = kerf_events_begin(packet);
	Seen *seen = data;
	KerfEvent event;

	while (kerf_events_next(&cursor, &event)) {
		seen->first = seen->first ?: event.time;
		assert_int_equal(event.time, seen->first + seen->count++);
	}
	return true;
}

static Seen see(const KerfRecording *recording)
{
	Seen seen = { 0 };

	assert_true(kerf_recording_read(recording, see_packet, &seen, NULL, NULL));
	return seen;
}

static void stops_at_a_missing_packet(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfWriter) writer = create(0);
	g_autoptr(KerfRecording) recording = NULL;
	KerfTrack tracks[2];

	for (int i = 0; i < 2; i++)
		kerf_track_init(&tracks[i], writer->streams, KERF_LANE_RINGS, 1, i + 1);
	for (uint64_t time = 1; time <= 6; time++) {
		kerf_track_add_call(&tracks[time % 2], KERF_EVENT_EXIT, time, 0);
		kerf_streams_set_horizon(writer->streams, 100 * time);
		kerf_streams_flush(writer->streams);
	}
	/* As if the first stream had been measured while its second packet was half written. */
	assert_int_equal(truncate("run.kerf/ctf/stream-0", 2 * sizeof(KerfPacketHeader) + 12), 0);
	recording = kerf_recording_open("run.kerf", NULL);
	assert_int_equal(see(recording).count, 2);
	assert_int_equal(recording->manifest->whole_until, 200);
}

static void outlives_the_files(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfWriter) writer = create(KERF_LEAST_MAX_SIZE);
	g_autoptr(KerfRecording) recording = NULL;
	const uint64_t count = KERF_LEAST_MAX_SIZE;
	KerfTrack track;
	Seen seen;

	kerf_track_init(&track, writer->streams, KERF_LANE_RINGS, 1, 1);
	for (uint64_t time = 1; time <= 2 * count; time++) {
		kerf_track_add_call(&track, KERF_EVENT_EXIT, time, 0);
		if (time == count) {
			kerf_streams_flush(writer->streams);
			recording = kerf_recording_open("run.kerf", NULL);
		}
	}
	seen = see(recording);
	assert_true(seen.count > 0);
	assert_int_equal(seen.first, recording->manifest->aged_events + 1);
	assert_int_equal(seen.count + recording->manifest->aged_events, count);
}

/* Each event is older than the last, so no stream can be used twice. */
static void keeps_the_files_few(void **state G_GNUC_UNUSED)
{
	g_autoptr(KerfWriter) writer = create(UINT64_C(1) << 30);
	KerfTrack track;

	for (uint32_t tid = 1; tid <= 1500; tid++) {
		kerf_track_init(&track, writer->streams, KERF_LANE_RINGS, 1, tid);
		kerf_track_add_call(&track, KERF_EVENT_EXIT, 2000 - tid, 0);
		kerf_track_close(&track);
		kerf_streams_account(writer->streams, writer->manifest);
		assert_true(writer->manifest->stream_sizes->len < 1000);
	}
	assert_int_equal(writer->manifest->events + writer->manifest->aged_events, 1500);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(stops_at_a_missing_packet),
		scratch_test(outlives_the_files),
		scratch_test(keeps_the_files_few),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
