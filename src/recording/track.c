#include "recording/track.h"

#include <errno.h>

/* Babeltrace opens every stream at once, under a usual limit of 1,024 descriptors. */
#define WANTED_STREAMS_PER_LANE 200
/* Under a limit on the size, each generation has files of its own, of a block at least. */
#define WANTED_STREAMS_PER_GENERATION 40
#define LIMIT_PER_STREAM (256 << 10)
#define LIMIT_PER_PACKET_BYTE 128
#define HEADER_WORDS (sizeof(KerfPacketHeader) / sizeof(uint64_t))
#define FIRST_CAPACITY_WORDS 256

struct KerfStream {
	KerfFileHandle file;
	KerfLane lane;
	uint64_t begin;       /* of the open packet */
	uint64_t end;         /* of the last one written */
	uint64_t lost_before; /* the packet that is being written */
	uint64_t *packet;
	size_t capacity;
	KerfTrack *owner;
};

struct KerfStreams {
	KerfFiles *files;
	KerfSymbolLog *symbols;
	GPtrArray *all;
	KerfTap tap;
	void *tap_data;
	uint64_t horizon, whole_until;
	uint64_t lost_events;
	int error;
};

static void stream_free(gpointer data)
{
	KerfStream *stream = data;

	g_free(stream->packet);
	g_free(stream);
}

KerfStreams *kerf_streams_new(KerfFiles *files, KerfSymbolLog *symbols)
{
	KerfStreams *streams = g_new0(KerfStreams, 1);

	streams->files = files;
	streams->symbols = symbols;
	streams->all = g_ptr_array_new_with_free_func(stream_free);
	return streams;
}

void kerf_streams_free(KerfStreams *streams)
{
	if (!streams)
		return;
	g_ptr_array_unref(streams->all);
	g_free(streams);
}

void kerf_streams_set_tap(KerfStreams *streams, KerfTap tap, void *data)
{
	streams->tap = tap;
	streams->tap_data = data;
}

void kerf_streams_set_horizon(KerfStreams *streams, uint64_t time)
{
	streams->horizon = time;
}

static bool is_tapped(const KerfStreams *streams, KerfLane lane)
{
	return streams->tap && lane < KERF_LANE_KEPT_RINGS;
}

static void flush_symbols(KerfStreams *streams)
{
	if (!streams->error && (!kerf_files_reserve(streams->files, KERF_PART_SYMBOLS,
						    kerf_symbol_log_measure(streams->symbols)) ||
				!kerf_symbol_log_flush(streams->symbols)))
		streams->error = errno;
}

static void store_packet(const KerfTrack *track)
{
	KerfStreams *streams = track->streams;
	KerfStream *stream = track->stream;
	KerfPacketHeader header = { .begin = stream->begin,
				    .end = track->last_time,
				    .discarded = stream->lost_before,
				    .pid = track->pid,
				    .tid = track->tid,
				    .whole_until = streams->whole_until };

	memcpy(stream->packet, &header, sizeof(header));
	flush_symbols(streams);
	if (!streams->error &&
	    !kerf_files_append(streams->files, &stream->file, stream->packet,
			       track->next - stream->packet, track->packet_events))
		streams->error = errno;
	if (streams->error)
		streams->lost_events += track->packet_events;
}

static void write_packet(KerfTrack *track)
{
	KerfStreams *streams = track->streams;
	KerfStream *stream = track->stream;
	uint64_t *words = stream->packet + HEADER_WORDS;

	if (is_tapped(streams, track->lane))
		streams->tap(&(KerfPacket){ track->pid, track->tid, stream->begin, track->last_time,
					    stream->lost_before, words, track->next - words },
			     track->lane, streams->tap_data);
	else
		store_packet(track);
	stream->end = stream->begin = track->last_time;
	stream->lost_before = 0;
	track->next = words;
	track->packet_events = 0;
}

static bool is_pending(const KerfTrack *track)
{
	return track && track->stream && track->packet_events;
}

static void flush(KerfTrack *track)
{
	if (is_pending(track))
		write_packet(track);
}

void kerf_streams_flush_tapped(KerfStreams *streams)
{
	for (guint i = 0; i < streams->all->len; i++) {
		KerfStream *stream = streams->all->pdata[i];

		if (is_tapped(streams, stream->lane))
			flush(stream->owner);
	}
}

/* Only the last of these packets can say that nothing is missing before the horizon. */
static void flush_stored(KerfStreams *streams)
{
	KerfTrack *last = NULL;

	for (guint i = 0; i < streams->all->len; i++) {
		KerfStream *stream = streams->all->pdata[i];

		if (!is_tapped(streams, stream->lane) && is_pending(stream->owner)) {
			flush(last);
			last = stream->owner;
		}
	}
	streams->whole_until = streams->horizon;
	flush(last);
}

/* Open packets go with the old generation, so that all threads age out at about the same time. */
static void renew_streams_if_due(KerfStreams *streams)
{
	if (streams->error || !kerf_files_want_new_generation(streams->files))
		return;
	flush_stored(streams);
	for (guint i = streams->all->len; i--;) {
		KerfStream *stream = streams->all->pdata[i];

		if (is_tapped(streams, stream->lane))
			continue;
		if (stream->owner)
			kerf_track_close(stream->owner);
		g_ptr_array_remove_index(streams->all, i);
	}
	if (!streams->error && !kerf_files_end_generation(streams->files))
		streams->error = errno;
}

void kerf_streams_flush(KerfStreams *streams)
{
	flush_stored(streams);
	flush_symbols(streams);
	renew_streams_if_due(streams);
}

int kerf_streams_get_error(const KerfStreams *streams)
{
	return streams->error;
}

uint64_t kerf_streams_count_lost(const KerfStreams *streams)
{
	return streams->lost_events;
}

void kerf_streams_account(const KerfStreams *streams, KerfManifest *manifest)
{
	kerf_files_account(streams->files, manifest);
	manifest->whole_until = streams->whole_until;
}

void kerf_track_init(KerfTrack *track, KerfStreams *streams, KerfLane lane, uint32_t pid,
		     uint32_t tid)
{
	*track = (KerfTrack){ .streams = streams, .lane = lane, .pid = pid, .tid = tid };
}

void kerf_track_close(KerfTrack *track)
{
	flush(track);
	if (track->stream)
		track->stream->owner = NULL;
	track->stream = NULL;
	track->next = track->end = NULL;
}

static KerfStream *add_stream(KerfStreams *streams, KerfLane lane)
{
	KerfStream *stream = g_new0(KerfStream, 1);

	stream->lane = lane;
	stream->capacity = FIRST_CAPACITY_WORDS;
	stream->packet = g_new(uint64_t, stream->capacity);
	g_ptr_array_add(streams->all, stream);
	return stream;
}

static unsigned count_wanted_streams(const KerfStreams *streams, KerfLane lane)
{
	uint64_t limit = kerf_files_get_limit(streams->files);

	return !limit || is_tapped(streams, lane)
		       ? WANTED_STREAMS_PER_LANE
		       : MIN(limit / LIMIT_PER_STREAM + 1, WANTED_STREAMS_PER_GENERATION);
}

/* A stream whose events all come before @time: a free one, or else the longest idle one. */
static KerfStream *choose_stream(KerfStreams *streams, KerfLane lane, uint64_t time)
{
	KerfStream *idlest = NULL;
	unsigned count = 0;

	for (guint i = 0; i < streams->all->len; i++) {
		KerfStream *stream = streams->all->pdata[i];

		if (stream->lane != lane)
			continue;
		count++;
		if (!stream->owner && stream->end <= time)
			return stream;
		if (stream->owner && stream->owner->last_time <= time &&
		    (!idlest || stream->owner->last_time < idlest->owner->last_time))
			idlest = stream;
	}
	if (!idlest || count < count_wanted_streams(streams, lane))
		return add_stream(streams, lane);
	kerf_track_close(idlest->owner);
	return idlest;
}

static void borrow_stream(KerfTrack *track, uint64_t time)
{
	KerfStream *stream = choose_stream(track->streams, track->lane, time);

	stream->owner = track;
	stream->begin = track->last_time = time;
	track->stream = stream;
	track->next = stream->packet + HEADER_WORDS;
	track->end = stream->packet + stream->capacity;
}

static bool may_grow_packet(const KerfTrack *track)
{
	uint64_t limit = kerf_files_get_limit(track->streams->files);
	uint64_t bytes = 2 * track->stream->capacity * sizeof(uint64_t);

	return bytes <= KERF_PACKET_MAX_BYTES &&
	       (!limit || is_tapped(track->streams, track->lane) ||
		bytes <= limit / LIMIT_PER_PACKET_BYTE);
}

static void grow_packet(KerfTrack *track)
{
	KerfStream *stream = track->stream;
	size_t used = track->next - stream->packet;

	stream->capacity *= 2;
	stream->packet = g_renew(uint64_t, stream->packet, stream->capacity);
	track->next = stream->packet + used;
	track->end = stream->packet + stream->capacity;
}

uint64_t kerf_track_make_room(KerfTrack *track, uint64_t time, size_t words)
{
	time = MAX(time, track->last_time);
	renew_streams_if_due(track->streams);
	if (!track->stream)
		borrow_stream(track, time);
	if (time - track->last_time > KERF_TIME_MASK) {
		/* An event holds only the low bits of its time; a packet's start holds all. */
		flush(track);
		track->stream->begin = track->last_time = time;
	}
	if ((size_t)(track->end - track->next) >= words)
		return time;
	if (may_grow_packet(track))
		grow_packet(track);
	else
		write_packet(track);
	return time;
}

void kerf_track_add_gap(KerfTrack *track, uint64_t from, uint64_t until, uint64_t count)
{
	from = kerf_track_make_room(track, from, 0);
	flush(track);
	track->stream->lost_before = count;
	track->stream->begin = from;
	track->last_time = MAX(from, until);
	write_packet(track);
	/* A gap that a tap gives back has been counted on its way in. */
	track->streams->lost_events += track->lane < KERF_LANE_KEPT_RINGS ? count : 0;
}
