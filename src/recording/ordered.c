#include "recording/ordered.h"

#include "base/progress.h"
#include "base/queue.h"

#define BATCH 128

typedef struct {
	KerfStreamReader *reader;
	KerfPacket packet;
	uint64_t *words;
	KerfPacketProgress progress;
	bool has_packet;
} Lane;

struct KerfOrderedReader {
	Lane *lanes;
	guint lane_count;
	GArray *queue;
	GError *damage;
	uint64_t total_bytes, read_bytes;
};

static bool keep_packet(const KerfPacket *packet, void *data)
{
	Lane *lane = data;

	lane->words = g_renew(uint64_t, lane->words, packet->word_count + 1);
	lane->packet = *packet;
	lane->packet.words =
		memcpy(lane->words, packet->words, packet->word_count * sizeof(uint64_t));
	lane->progress = kerf_packet_start(&lane->packet);
	return lane->has_packet = true;
}

/* Returns false at the end of the stream. */
static bool load(KerfOrderedReader *reader, Lane *lane)
{
	lane->has_packet = false;
	kerf_stream_reader_step(lane->reader, keep_packet, lane,
				reader->damage ? NULL : &reader->damage);
	if (!lane->has_packet)
		g_clear_pointer(&lane->words, g_free);
	return lane->has_packet;
}

/* Those of one word, which are nearly all, take a short way. */
static inline bool decode(KerfEventCursor *cursor, KerfEvent *event)
{
	uint64_t word = cursor->next < cursor->end ? *cursor->next : 0;
	KerfEventClass class = word % (1u << KERF_TAG_BITS);
	KerfEvent plain;

	if (class == KERF_EVENT_ENTER || class == KERF_EVENT_EXIT)
		plain = kerf_event_unpack_call(word, cursor->time);
	else if (kerf_event_is_bare_probe(word))
		plain = kerf_event_unpack_probe(word, cursor->time);
	else
		return kerf_events_next(cursor, event);
	event->class = plain.class;
	event->has_value = false;
	event->time = cursor->time = plain.time;
	event->id = plain.id;
	event->payload = ++cursor->next;
	return true;
}

uint64_t kerf_packet_visit_until(const KerfPacket *packet, KerfPacketProgress *progress,
				 uint64_t until, KerfEventsVisitor visit, void *data)
{
	KerfEventCursor cursor = progress->cursor;
	KerfEvent events[BATCH], *event = events;
	uint64_t next = 0;

	if (progress->has_gap)
		visit(packet, NULL, 0, data);
	progress->has_gap = false;
	while (!next && decode(&cursor, event)) {
		if (cursor.time > until) {
			/* Its time is as good a base for reading it again. */
			next = cursor.time;
			cursor.next = event->payload - 1;
		} else if (++event == events + BATCH) {
			visit(packet, event = events, BATCH, data);
		}
	}
	if (event != events)
		visit(packet, events, event - events, data);
	progress->cursor = cursor;
	return next;
}

/* The queue orders signed times. */
void kerf_packet_enqueue(GArray *queue, uint64_t time, unsigned index)
{
	kerf_queue_push(queue, (KerfQueueEntry){ (int64_t)(time - (UINT64_C(1) << 63)), index });
}

uint64_t kerf_packet_get_earliest(const GArray *queue)
{
	return queue->len ? g_array_index(queue, KerfQueueEntry, 0).time + (UINT64_C(1) << 63)
			  : UINT64_MAX;
}

KerfOrderedReader *kerf_ordered_reader_new(const KerfRecording *recording)
{
	KerfOrderedReader *reader = g_new0(KerfOrderedReader, 1);

	reader->lane_count = recording->stream_sizes->len;
	reader->lanes = g_new0(Lane, reader->lane_count);
	reader->queue = kerf_queue_new();
	for (guint i = 0; i < reader->lane_count; i++) {
		Lane *lane = &reader->lanes[i];

		reader->total_bytes += g_array_index(recording->stream_sizes, uint64_t, i);
		lane->reader = kerf_stream_reader_new(recording, i);
		if (load(reader, lane))
			kerf_packet_enqueue(reader->queue, lane->packet.begin, i);
	}
	return reader;
}

void kerf_ordered_reader_free(KerfOrderedReader *reader)
{
	if (!reader)
		return;
	for (guint i = 0; i < reader->lane_count; i++) {
		kerf_stream_reader_free(reader->lanes[i].reader);
		g_free(reader->lanes[i].words);
	}
	g_free(reader->lanes);
	g_array_unref(reader->queue);
	g_clear_error(&reader->damage);
	g_free(reader);
}

bool kerf_ordered_reader_step(KerfOrderedReader *reader, KerfEventsVisitor visit, void *data)
{
	unsigned index;
	uint64_t next;
	Lane *lane;

	if (!reader->queue->len)
		return false;
	index = kerf_queue_pop(reader->queue).index;
	lane = &reader->lanes[index];
	next = kerf_packet_visit_until(&lane->packet, &lane->progress,
				       kerf_packet_get_earliest(reader->queue), visit, data);
	if (!next)
		reader->read_bytes += lane->packet.word_count * sizeof(uint64_t);
	if (next || load(reader, lane))
		kerf_packet_enqueue(reader->queue, next ? next : lane->packet.begin, index);
	return true;
}

const GError *kerf_ordered_reader_get_damage(const KerfOrderedReader *reader)
{
	return reader->damage;
}

void kerf_recording_read_in_order(const KerfRecording *recording, KerfEventsVisitor visit,
				  void *data)
{
	g_autoptr(KerfOrderedReader) reader = kerf_ordered_reader_new(recording);
	g_autoptr(KerfProgress) progress =
		kerf_progress_new("reading events in order", reader->total_bytes);
	uint64_t shown = 0;

	while (kerf_ordered_reader_step(reader, visit, data)) {
		if (reader->read_bytes != shown)
			kerf_progress_update(progress, shown = reader->read_bytes);
	}
}
