/* A packet's head, and writing packets out. The layout is that of trace.c and stream_class.c. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "ctf/directory.h"
#include "ctf/error.h"
#include "ctf/layout.h"
#include "ctf/stream/encoder.h"
#include "ctf/stream/stream.h"
#include "ctf/type.h"

#define HEADER_BITS 256

/* Where the packet context starts, in bytes. */
static size_t context_start(const kerf_ctf_stream *stream)
{
	const kerf_ctf_type *context = stream->stream_class->packet_context;

	return kerf_ctf_align(HEADER_BITS, context ? context->start_align : 1) / 8;
}

/* Where the user's packet fields start, in bytes. Those before them have 8 bytes each. */
static size_t fields_start(const kerf_ctf_stream *stream)
{
	const kerf_ctf_type *context = stream->stream_class->packet_context;
	const kerf_ctf_type *fields = stream->stream_class->packet_fields;

	return context_start(stream) +
	       8 * ((context ? context->count : 0) - (fields ? fields->count : 0));
}

static void start_span(kerf_ctf_stream *stream)
{
	stream->span = (struct kerf_ctf_span){ .not_before = stream->written_time };
	stream->earliest = stream->written_time;
	stream->latest = stream->clock ? kerf_ctf_clock_get_limit(stream->clock) : 0;
}

bool kerf_ctf_start_packets(kerf_ctf_stream *stream)
{
	const kerf_ctf_stream_class *stream_class = stream->stream_class;
	size_t size = fields_start(stream);

	if (!kerf_ctf_reserve(&stream->buffer, size))
		return false;

	uint8_t *bytes = memset(stream->buffer.bytes, 0, size);

	kerf_ctf_store(bytes, KERF_CTF_MAGIC, 4, stream->big_endian);
	memcpy(bytes + 4, stream_class->trace->uuid, KERF_CTF_UUID_SIZE);
	kerf_ctf_store(bytes + 20, stream_class->id, 4, stream->big_endian);
	kerf_ctf_store(bytes + 24, stream->id, 8, stream->big_endian);
	stream->end = stream->head_end = 8 * size;
	stream->lacks_packet_fields =
		stream_class->packet_fields && stream_class->packet_fields->count;
	start_span(stream);
	return true;
}

bool kerf_ctf_check_writable(const kerf_ctf_stream *stream)
{
	if (stream->lacks_packet_fields)
		return kerf_ctf_fail("stream \"%s\": its packet fields are unset", stream->name);
	if (stream->packets && !stream->stream_class->packet_context)
		return kerf_ctf_fail("stream \"%s\": with no packet context it holds one packet, "
				     "which has been written",
				     stream->name);
	return true;
}

/* Writes the buffer's first @bits as a packet. */
static bool append(kerf_ctf_stream *stream, uint64_t bits, uint64_t begin, uint64_t end,
		   uint64_t discarded)
{
	size_t size = kerf_ctf_bytes_for(bits);
	const uint64_t context[] = { begin, end, bits, 8 * size, stream->packets, discarded };

	if (stream->stream_class->packet_context) {
		uint8_t *at = stream->buffer.bytes + context_start(stream);

		for (size_t i = stream->clock ? 0 : 2; i < 6; i++, at += 8)
			kerf_ctf_store(at, context[i], 8, stream->big_endian);
	}
	if (!kerf_ctf_append(stream->stream_class->trace, stream->name, stream->file_size,
			     stream->buffer.bytes, size))
		return false;
	stream->packets++;
	stream->file_size += size;
	stream->written_time = end;
	stream->written_discarded = discarded;
	return true;
}

/* Gives back what an event bigger than a packet took. */
static void shrink(kerf_ctf_stream *stream)
{
	size_t head = kerf_ctf_bytes_for(stream->head_end);
	size_t needed = !stream->stream_class->packet_context || head > stream->packet_bytes
				? head
				: stream->packet_bytes;

	if (stream->buffer.capacity / 4 <= needed)
		return;

	uint8_t *bytes = realloc(stream->buffer.bytes, needed + KERF_CTF_SLACK);

	if (bytes)
		stream->buffer = (struct kerf_ctf_buffer){ bytes, needed };
}

static bool write_packet(kerf_ctf_stream *stream, uint64_t end)
{
	uint64_t begin = stream->written_time;
	int saved_errno = errno;

	if (stream->span.has_times)
		begin = stream->span.begin > begin ? stream->span.begin : begin;
	else if (kerf_ctf_packet_has_events(stream))
		begin = stream->packet_first_time;
	if (!kerf_ctf_check_writable(stream) ||
	    !kerf_ctf_update_metadata(stream->stream_class->trace))
		return false;
	/* Readers count losses between packets, so a loss in the first needs one to count from. */
	if (!stream->packets && stream->discarded &&
	    !append(stream, stream->head_end, begin, begin, 0))
		return false;
	if (!append(stream, stream->end, begin, end, stream->discarded))
		return false;
	stream->end = stream->head_end;
	stream->plan_limit = 0;
	shrink(stream);
	errno = saved_errno;
	return true;
}

bool kerf_ctf_split_packet(kerf_ctf_stream *stream)
{
	return write_packet(stream, stream->earliest);
}

int kerf_ctf_stream_flush(kerf_ctf_stream *stream)
{
	if (!kerf_ctf_exists(stream) || !kerf_ctf_check_writable(stream))
		return -1;

	const struct kerf_ctf_span *span = &stream->span;

	if (!span->has_events && !span->has_times) {
		kerf_ctf_fail("stream \"%s\": there is no event to flush; for an empty packet, set "
			      "its times",
			      stream->name);
		return -1;
	}
	/* A change of packet fields may have written the events already. */
	if ((span->has_times || kerf_ctf_packet_has_events(stream)) &&
	    !write_packet(stream, span->has_times ? span->end : stream->earliest))
		return -1;
	start_span(stream);
	return 0;
}

/* Swaps in @head, which ends at @end, unless it says the same as the present one. */
static bool change_head(kerf_ctf_stream *stream, struct kerf_ctf_buffer *head, uint64_t end)
{
	size_t start = fields_start(stream);

	if (end != stream->head_end || memcmp(head->bytes + start, stream->buffer.bytes + start,
					      kerf_ctf_bytes_for(end) - start) != 0) {
		if (kerf_ctf_packet_has_events(stream) && !kerf_ctf_split_packet(stream))
			return false;

		struct kerf_ctf_buffer old = stream->buffer;

		memcpy(head->bytes, old.bytes, start);
		stream->buffer = *head;
		*head = old;
		stream->end = stream->head_end = end;
	}
	stream->lacks_packet_fields = false;
	return true;
}

int kerf_ctf_stream_set_packet_fields(kerf_ctf_stream *stream, const struct kerf_ctf_value *values,
				      size_t count)
{
	if (!kerf_ctf_exists(stream))
		return -1;
	if (!stream->stream_class->packet_fields) {
		kerf_ctf_fail("stream \"%s\": its class has no packet fields", stream->name);
		return -1;
	}

	struct kerf_ctf_buffer head = { 0 };
	struct kerf_ctf_encoder encoder = { .buffer = &head,
					    .at = 8 * fields_start(stream),
					    .values = values,
					    .count = count,
					    .what = "stream",
					    .name = stream->name };
	bool changed = kerf_ctf_reserve(&head, fields_start(stream)) &&
		       kerf_ctf_encode_fields(&encoder, stream->stream_class->packet_fields) &&
		       kerf_ctf_encoder_finish(&encoder) && change_head(stream, &head, encoder.at);

	free(head.bytes);
	return changed ? 0 : -1;
}

static bool check_times(const kerf_ctf_stream *stream, uint64_t begin, uint64_t end)
{
	const struct kerf_ctf_span *span = &stream->span;

	if (!stream->clock || !stream->stream_class->packet_context)
		return kerf_ctf_fail(
			"stream \"%s\": packet times need a clock and a packet context",
			stream->name);
	if (end < begin)
		return kerf_ctf_fail("stream \"%s\": a packet cannot begin at %" PRIu64
				     " and end at %" PRIu64,
				     stream->name, begin, end);
	if (begin < span->not_before || end < stream->written_time)
		return kerf_ctf_fail("stream \"%s\": time goes back from %" PRIu64 " to %" PRIu64,
				     stream->name, stream->written_time, begin);
	if (span->has_events && (begin > span->first_time || end < stream->earliest))
		return kerf_ctf_fail(
			"stream \"%s\": the packet's times must cover its events, from "
			"%" PRIu64 " to %" PRIu64,
			stream->name, span->first_time, stream->earliest);
	return kerf_ctf_check_time(stream->clock, end);
}

int kerf_ctf_stream_set_packet_times(kerf_ctf_stream *stream, uint64_t begin, uint64_t end)
{
	if (!kerf_ctf_exists(stream) || !check_times(stream, begin, end))
		return -1;
	stream->span.has_times = true;
	stream->span.begin = begin;
	stream->span.end = stream->latest = end;
	if (!stream->span.has_events)
		stream->earliest = begin > stream->written_time ? begin : stream->written_time;
	return 0;
}

int kerf_ctf_stream_add_discarded(kerf_ctf_stream *stream, uint64_t count)
{
	if (!kerf_ctf_exists(stream))
		return -1;
	if (!stream->stream_class->packet_context) {
		kerf_ctf_fail("stream \"%s\": counting discarded events needs a packet context",
			      stream->name);
		return -1;
	}
	if (count > INT64_MAX - stream->discarded) {
		kerf_ctf_fail("stream \"%s\": the count of discarded events overflows",
			      stream->name);
		return -1;
	}
	stream->discarded += count;
	return 0;
}

uint64_t kerf_ctf_stream_get_discarded(const kerf_ctf_stream *stream)
{
	return stream->discarded;
}
