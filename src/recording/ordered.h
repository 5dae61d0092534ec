/* Reads a recording's events in time order, across its streams. */
#pragma once

#include "recording/recording.h"

/* Gets some of @packet's events. With a @count of 0, events of its thread were lost throughout it.
 */
typedef void (*KerfEventsVisitor)(const KerfPacket *packet, const KerfEvent *events, size_t count,
				  void *data);

/* How far a packet has been visited. */
typedef struct {
	KerfEventCursor cursor;
	bool has_gap;
} KerfPacketProgress;

static inline KerfPacketProgress kerf_packet_start(const KerfPacket *packet)
{
	return (KerfPacketProgress){ kerf_events_begin(packet), packet->lost_before != 0 };
}

/* Visits the packet's events up to @until. Returns the time of its next, or 0 if none is left. */
uint64_t kerf_packet_visit_until(const KerfPacket *packet, KerfPacketProgress *progress,
				 uint64_t until, KerfEventsVisitor visit, void *data);

/* A queue of base/queue.h, for the times of packets. The earliest of none is UINT64_MAX. */
void kerf_packet_enqueue(GArray *queue, uint64_t time, unsigned index);
uint64_t kerf_packet_get_earliest(const GArray *queue);

/* Takes a packet of memory for each stream. A stream ends quietly where it is damaged. */
void kerf_recording_read_in_order(const KerfRecording *recording, KerfEventsVisitor visit,
				  void *data);

/* The same in steps of at most a packet, for a reader that sets its own pace. */
typedef struct KerfOrderedReader KerfOrderedReader;

KerfOrderedReader *kerf_ordered_reader_new(const KerfRecording *recording);
void kerf_ordered_reader_free(KerfOrderedReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfOrderedReader, kerf_ordered_reader_free)

/* Returns false at the end. */
bool kerf_ordered_reader_step(KerfOrderedReader *reader, KerfEventsVisitor visit, void *data);

/* Lends the first damage that it has met, or NULL. */
const GError *kerf_ordered_reader_get_damage(const KerfOrderedReader *reader);
