/* Adding an event to the open packet. Until stream->end moves, nothing has been added. */
#include <inttypes.h>

#include "ctf/error.h"
#include "ctf/stream/encoder.h"
#include "ctf/stream/plan.h"
#include "ctf/stream/stream.h"
#include "ctf/type.h"

#define ID_BYTES 4
#define TIME_BYTES 8

/* Returns the header's end. With no clock, the time lands in the slack or under the first field. */
static inline uint8_t *put_header(const kerf_ctf_stream *stream, uint8_t *at, uint32_t id,
				  uint64_t time)
{
	bool big_endian = stream->big_endian;
	size_t size = stream->clock ? ID_BYTES + TIME_BYTES : ID_BYTES;

	kerf_ctf_store(at, id, ID_BYTES, big_endian);
	kerf_ctf_store(at + ID_BYTES, time, TIME_BYTES, big_endian);
	return at + size;
}

static bool check_event(const kerf_ctf_stream *stream, const kerf_ctf_event_class *event_class,
			uint64_t time)
{
	const struct kerf_ctf_span *span = &stream->span;

	if (event_class->stream_class != stream->stream_class)
		return kerf_ctf_fail("stream \"%s\": event \"%s\" belongs to another stream class",
				     stream->name, event_class->name);
	if (span->has_times && (time < span->begin || time > span->end))
		return kerf_ctf_fail("stream \"%s\": time %" PRIu64
				     " is outside the packet's times, "
				     "%" PRIu64 " to %" PRIu64,
				     stream->name, time, span->begin, span->end);
	if (time < stream->earliest)
		return kerf_ctf_fail("stream \"%s\": time goes back from %" PRIu64 " to %" PRIu64,
				     stream->name, stream->earliest, time);
	return (time <= stream->latest || kerf_ctf_check_time(stream->clock, time)) &&
	       kerf_ctf_check_writable(stream);
}

/* Encodes the event after the packet's last. Returns its end, or 0. */
static uint64_t encode_event(kerf_ctf_stream *stream, const kerf_ctf_event_class *event_class,
			     uint64_t time, const struct kerf_ctf_value *values, size_t count)
{
	struct kerf_ctf_buffer *buffer = &stream->buffer;
	size_t start = kerf_ctf_bytes_for(stream->end);

	if (!kerf_ctf_reserve(buffer, start + ID_BYTES + TIME_BYTES))
		return 0;

	uint8_t *body = put_header(stream, buffer->bytes + start, event_class->id, time);
	struct kerf_ctf_encoder encoder = { .buffer = buffer,
					    .at = 8 * (uint64_t)(body - buffer->bytes),
					    .values = values,
					    .count = count,
					    .what = "event",
					    .name = event_class->name };

	if (!kerf_ctf_encode(&encoder, stream->stream_class->event_context) ||
	    !kerf_ctf_encode(&encoder, event_class->context) ||
	    !kerf_ctf_encode(&encoder, event_class->payload) || !kerf_ctf_encoder_finish(&encoder))
		return 0;
	/* With no content_size, readers would take the last byte's spare bits for another event. */
	if (encoder.at % 8 && !stream->stream_class->packet_context) {
		kerf_ctf_fail("event \"%s\": with no packet context, it must end on a whole byte",
			      event_class->name);
		return 0;
	}
	return encoder.at;
}

/* Handles every case. Not inlined, so that the usual one pays nothing for it. */
__attribute__((noinline)) static int write_any(kerf_ctf_stream *stream,
					       const kerf_ctf_event_class *event_class,
					       uint64_t time, const struct kerf_ctf_value *values,
					       size_t count)
{
	if (!check_event(stream, event_class, time))
		return -1;

	uint64_t end = encode_event(stream, event_class, time, values, count);

	/* Padding depends on the place in the packet, so the event cannot just be moved. */
	if (kerf_ctf_bytes_for(end) > stream->packet_bytes && kerf_ctf_packet_has_events(stream)) {
		if (!kerf_ctf_split_packet(stream))
			return -1;
		end = encode_event(stream, event_class, time, values, count);
	}
	if (!end)
		return -1;
	if (!kerf_ctf_packet_has_events(stream))
		stream->packet_first_time = time;
	if (!stream->span.has_events)
		stream->span.first_time = time;
	stream->span.has_events = true;
	stream->end = end;
	stream->earliest = time;
	stream->plan_limit = stream->buffer.capacity < stream->packet_bytes
				     ? stream->buffer.capacity
				     : stream->packet_bytes;
	return 0;
}

int kerf_ctf_stream_write(kerf_ctf_stream *stream, const kerf_ctf_event_class *event_class,
			  uint64_t time, const struct kerf_ctf_value *values, size_t count)
{
	if (!stream || !event_class) {
		kerf_ctf_exists(NULL);
		return -1;
	}
	if (!stream->clock)
		time = 0;
	else if (time == KERF_CTF_NOW)
		time = stream->clock->time;

	const struct kerf_ctf_plan *plan = event_class->plan;
	size_t start = kerf_ctf_bytes_for(stream->end);

	if (!plan || count != plan->count || start + plan->size > stream->plan_limit ||
	    event_class->stream_class != stream->stream_class || time < stream->earliest ||
	    time > stream->latest)
		return write_any(stream, event_class, time, values, count);

	uint8_t *bytes = stream->buffer.bytes;
	uint8_t *at = put_header(stream, bytes + start, event_class->id, time);

	at = plan->integers_only
		     ? kerf_ctf_run_integers(plan, at, values)
		     : kerf_ctf_run_plan(plan, at, values, stream->plan_limit - start - plan->size);
	if (!at)
		return write_any(stream, event_class, time, values, count);
	stream->end = 8 * (uint64_t)(at - bytes);
	stream->earliest = time;
	return 0;
}
