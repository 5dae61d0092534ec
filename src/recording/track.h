/*
 * Packs one thread's events into packets. A track borrows a stream file while it has events to
 * write, so that a program with thousands of threads still makes few files.
 */
#pragma once

#include <glib.h>

#include "recording/events.h"
#include "recording/streams/files.h"
#include "recording/symbol_log.h"

typedef struct KerfStream KerfStream;
typedef struct KerfStreams KerfStreams;

/* Sources whose events reach the collector at different delays cannot share streams. */
typedef enum {
	KERF_LANE_RINGS,
	KERF_LANE_PERF,
	/* What a tap gives back of each. */
	KERF_LANE_KEPT_RINGS,
	KERF_LANE_KEPT_PERF,
} KerfLane;

typedef struct {
	uint64_t *next, *end; /* the room in the open packet */
	uint64_t last_time;
	uint64_t packet_events;
	uint32_t pid, tid;
	KerfLane lane;
	KerfStreams *streams;
	KerfStream *stream;
} KerfTrack;

/* @symbols is flushed before each packet, so that no event ever names an id that is not on disk. */
KerfStreams *kerf_streams_new(KerfFiles *files, KerfSymbolLog *symbols);
void kerf_streams_free(KerfStreams *streams);

/* It may not add events meanwhile. */
typedef void (*KerfTap)(const KerfPacket *packet, KerfLane lane, void *data);

/* From now on @tap, and not the disk, gets the packets of the rings and of perf_event. */
void kerf_streams_set_tap(KerfStreams *streams, KerfTap tap, void *data);
/* Gives the tap every open packet that is for it. */
void kerf_streams_flush_tapped(KerfStreams *streams);

/* Says that the rings have no more events from before @time. */
void kerf_streams_set_horizon(KerfStreams *streams, uint64_t time);

/* Writes every open packet. */
void kerf_streams_flush(KerfStreams *streams);
/* The errno of the first write that failed, or 0. From then on events are only counted. */
int kerf_streams_get_error(const KerfStreams *streams);
/* Events that were dropped before they got here, or could not be written. */
uint64_t kerf_streams_count_lost(const KerfStreams *streams);
void kerf_streams_account(const KerfStreams *streams, KerfManifest *manifest);

/* The track must stay where it is until it is closed. */
void kerf_track_init(KerfTrack *track, KerfStreams *streams, KerfLane lane, uint32_t pid,
		     uint32_t tid);
/* Writes what is pending and gives the stream back. The track may be used again. */
void kerf_track_close(KerfTrack *track);

/* Notes that @count events were dropped between two times, as a packet with no events. */
void kerf_track_add_gap(KerfTrack *track, uint64_t from, uint64_t until, uint64_t count);

/* The slow path of kerf_track_reserve(). Returns the time to use. */
uint64_t kerf_track_make_room(KerfTrack *track, uint64_t time, size_t words);

/* Room for one event. @time is raised if need be, since it must never step back. */
static inline uint64_t *kerf_track_reserve(KerfTrack *track, uint64_t *time, size_t words)
{
	uint64_t *event;

	if (G_UNLIKELY((size_t)(track->end - track->next) < words ||
		       *time - track->last_time > KERF_TIME_MASK))
		*time = kerf_track_make_room(track, *time, words);
	event = track->next;
	track->next = event + words;
	track->last_time = *time;
	track->packet_events++;
	return event;
}

static inline void kerf_track_add_call(KerfTrack *track, KerfEventClass class, uint64_t time,
				       uint32_t hook)
{
	uint64_t *event = kerf_track_reserve(track, &time, 1);

	*event = kerf_pack_call(class, time, hook);
}

/* Returns the event's payload, @words long, to fill in. */
static inline uint64_t *kerf_track_add_event(KerfTrack *track, KerfEventClass class, uint64_t time,
					     size_t words)
{
	uint64_t *event = kerf_track_reserve(track, &time, 1 + words);

	*event = kerf_pack_event(class, time);
	return event + 1;
}
