#include "recording/track.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "ctf/layout.h"

/* Babeltrace opens every stream at once, under a usual limit of 1,024 descriptors. */
#define WANTED_STREAMS_PER_LANE 200
#define HEADER_WORDS (sizeof(KerfPacketHeader) / sizeof(uint64_t))
#define FIRST_CAPACITY_WORDS 512
#define MAX_CAPACITY_WORDS (KERF_PACKET_MAX_BYTES / sizeof(uint64_t))

struct KerfStream {
	unsigned number;
	KerfLane lane;
	uint64_t size;
	uint64_t sequence, discarded;
	uint64_t begin; /* of the open packet */
	uint64_t end;   /* of the last one written */
	bool has_gap;   /* which is worth a packet even if no event follows */
	uint64_t *packet;
	size_t capacity;
	KerfTrack *owner;
};

struct KerfStreams {
	char *dir;
	uint8_t uuid[16];
	KerfSymbolLog *symbols;
	GPtrArray *all;
	uint64_t packet_count;
	uint64_t events, lost_events;
	int error;
};

static void stream_free(gpointer data)
{
	KerfStream *stream = data;

	g_free(stream->packet);
	g_free(stream);
}

KerfStreams *kerf_streams_new(const char *dir, const uint8_t *uuid, KerfSymbolLog *symbols)
{
	KerfStreams *streams = g_new0(KerfStreams, 1);

	streams->dir = g_strdup(dir);
	memcpy(streams->uuid, uuid, sizeof(streams->uuid));
	streams->symbols = symbols;
	streams->all = g_ptr_array_new_with_free_func(stream_free);
	return streams;
}

void kerf_streams_free(KerfStreams *streams)
{
	if (!streams)
		return;
	g_ptr_array_unref(streams->all);
	g_free(streams->dir);
	g_free(streams);
}

/* No descriptor stays open: there may be more streams than the user is allowed. */
static int open_stream(const KerfStreams *streams, const KerfStream *stream)
{
	g_autofree char *path =
		g_strdup_printf("%s/" KERF_STREAM_FILE, streams->dir, stream->number);

	return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
}

static void append(KerfStreams *streams, KerfStream *stream, size_t bytes)
{
	int fd = open_stream(streams, stream);

	if (fd < 0 || !kerf_symbol_log_flush(streams->symbols) ||
	    !kerf_file_append(fd, &stream->size, stream->packet, bytes))
		streams->error = errno;
	if (fd >= 0)
		close(fd);
}

static void write_packet(KerfTrack *track)
{
	KerfStreams *streams = track->streams;
	KerfStream *stream = track->stream;
	size_t words = track->next - stream->packet;
	KerfPacketHeader header = {
		.magic = KERF_CTF_MAGIC,
		.stream = stream->number,
		.begin = stream->begin,
		.end = track->last_time,
		.content_bits = words * 64,
		.packet_bits = words * 64,
		.sequence = stream->sequence++,
		.discarded = stream->discarded,
		.order = streams->packet_count++,
		.pid = track->pid,
		.tid = track->tid,
	};

	memcpy(header.uuid, streams->uuid, sizeof(header.uuid));
	memcpy(stream->packet, &header, sizeof(header));
	header.checksum = kerf_packet_checksum(stream->packet, words);
	memcpy(stream->packet, &header, sizeof(header));
	if (!streams->error)
		append(streams, stream, words * sizeof(uint64_t));
	if (streams->error)
		streams->lost_events += track->packet_events;
	else
		streams->events += track->packet_events;
	stream->end = stream->begin = track->last_time;
	stream->has_gap = false;
	track->next = stream->packet + HEADER_WORDS;
	track->packet_events = 0;
}

static void flush(KerfTrack *track)
{
	if (track->stream && (track->packet_events || track->stream->has_gap))
		write_packet(track);
}

void kerf_streams_flush(KerfStreams *streams)
{
	for (guint i = 0; i < streams->all->len; i++) {
		KerfStream *stream = streams->all->pdata[i];

		if (stream->owner)
			flush(stream->owner);
	}
	if (!streams->error && !kerf_symbol_log_flush(streams->symbols))
		streams->error = errno;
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
	manifest->events = streams->events;
	g_array_set_size(manifest->stream_sizes, streams->all->len);
	for (guint i = 0; i < streams->all->len; i++)
		g_array_index(manifest->stream_sizes, uint64_t, i) =
			((const KerfStream *)streams->all->pdata[i])->size;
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

/* The file is made at once, because readers look for streams by counting up. */
static KerfStream *add_stream(KerfStreams *streams, KerfLane lane)
{
	KerfStream *stream = g_new0(KerfStream, 1);
	int fd;

	stream->number = streams->all->len;
	stream->lane = lane;
	stream->capacity = FIRST_CAPACITY_WORDS;
	stream->packet = g_new(uint64_t, stream->capacity);
	g_ptr_array_add(streams->all, stream);
	fd = open_stream(streams, stream);
	if (fd >= 0)
		close(fd);
	return stream;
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
	if (!idlest || count < WANTED_STREAMS_PER_LANE)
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
	if (!track->stream)
		borrow_stream(track, time);
	if (time - track->last_time > KERF_TIME_MASK) {
		/* An event holds only the low bits of its time; a packet's start holds all. */
		flush(track);
		track->stream->begin = track->last_time = time;
	}
	if ((size_t)(track->end - track->next) >= words)
		return time;
	if (track->stream->capacity < MAX_CAPACITY_WORDS)
		grow_packet(track);
	else
		write_packet(track);
	return time;
}

void kerf_track_add_gap(KerfTrack *track, uint64_t time, uint64_t count)
{
	time = kerf_track_make_room(track, time, 0);
	/* Readers count a loss against the packet before it, so there must be one. */
	if (track->packet_events || !track->stream->sequence)
		write_packet(track);
	track->stream->discarded += count;
	track->stream->has_gap = true;
	track->stream->begin = track->last_time = time;
	track->streams->lost_events += count;
}
