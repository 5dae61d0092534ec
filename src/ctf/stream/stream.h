/*
 * A stream and its open packet. The buffer holds that packet as it will be on disk: first the head
 * (the trace's packet header and the class's packet context), which stays from packet to packet,
 * then the events. Positions are in bits, since an event may end in mid-byte.
 */
#pragma once

#include "ctf/stream/bytes.h"

struct kerf_ctf_stream {
	const kerf_ctf_stream_class *stream_class;
	const kerf_ctf_clock *clock;
	struct kerf_ctf_buffer buffer;
	uint64_t end;      /* of the last event, or of the head if there is none */
	size_t plan_limit; /* how many bytes plans may fill; 0 until the packet has an event */
	uint64_t earliest, latest; /* the next event's time; after an event, earliest is its time */
	bool big_endian;

	uint64_t head_end;
	bool lacks_packet_fields;
	size_t packet_bytes;
	uint64_t packet_first_time;                                   /* of its first event */
	uint64_t packets, file_size, written_time, written_discarded; /* what is on disk */
	uint64_t discarded;

	/* All that has come since the last flush, which may be several packets. */
	struct kerf_ctf_span {
		uint64_t not_before;
		bool has_events, has_times;
		uint64_t first_time; /* of its first event */
		uint64_t begin, end;
	} span;

	uint64_t id;
	char *name;
	kerf_ctf_stream *next, **link; /* in the trace's list */
};

/* Frees the stream and writes nothing. Keeps errno. */
void kerf_ctf_stream_free(kerf_ctf_stream *stream);

/* Gives a new stream its head. */
bool kerf_ctf_start_packets(kerf_ctf_stream *stream);

/* Whether the stream can take another event, or write another packet. */
bool kerf_ctf_check_writable(const kerf_ctf_stream *stream);

/* Writes the open packet, even if it is empty, and leaves the span open. */
bool kerf_ctf_split_packet(kerf_ctf_stream *stream);

static inline bool kerf_ctf_packet_has_events(const kerf_ctf_stream *stream)
{
	return stream->end > stream->head_end;
}
