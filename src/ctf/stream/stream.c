/* Making and closing streams. */
#include "ctf/stream/stream.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "ctf/directory.h"
#include "ctf/error.h"
#include "ctf/memory.h"

#define DEFAULT_PACKET_BYTES (256 * 1024)

struct kerf_ctf_stream_id {
	struct kerf_ctf_stream_id *next;
	uint64_t id;
};

static bool check_name(const char *name)
{
	if (name[0] && name[0] != '.' && !strchr(name, '/') && strcmp(name, "metadata") != 0)
		return true;
	return kerf_ctf_fail("bad stream name \"%s\": readers need a file name that does not start "
			     "with '.' and is not \"metadata\"",
			     name);
}

/* Readers take two files with one id for parts of one stream, and may drop one of them. */
static bool check_id(const kerf_ctf_stream_class *stream_class, uint64_t id)
{
	if (id > INT64_MAX)
		return kerf_ctf_fail("stream id %" PRIu64 " is not below 2^63", id);
	/* Rising ids, the usual case, need no search. */
	if (id >= stream_class->next_stream_id)
		return true;
	for (const struct kerf_ctf_stream_id *used = stream_class->stream_ids; used;
	     used = used->next) {
		if (used->id == id)
			return kerf_ctf_fail("stream id %" PRIu64 " is taken", id);
	}
	return true;
}

static bool create_file(kerf_ctf_stream *stream, const char *name)
{
	if (!(stream->name = strdup(name)))
		return kerf_ctf_fail_memory();
	if (kerf_ctf_create_file(stream->stream_class->trace, name))
		return true;
	free(stream->name);
	stream->name = NULL;
	return false;
}

static bool create_default_file(kerf_ctf_stream *stream)
{
	char name[64];
	int length = snprintf(name, sizeof(name), "stream_%" PRIu32 "_%" PRIu64,
			      stream->stream_class->id, stream->id);

	/* The caller may have given this very name to another stream. */
	for (unsigned attempt = 1; !create_file(stream, name); attempt++) {
		if (errno != EEXIST)
			return false;
		snprintf(name + length, sizeof(name) - length, "_%u", attempt);
	}
	return true;
}

static bool add_stream(kerf_ctf_stream_class *stream_class, kerf_ctf_stream *stream,
		       const struct kerf_ctf_stream_options *options)
{
	kerf_ctf_trace *trace = stream_class->trace;
	struct kerf_ctf_stream_id *used;

	if (stream_class->is_custom)
		return kerf_ctf_fail("packets with a custom layout are their producer's to write");
	stream->id = options->has_id ? options->id : stream_class->next_stream_id;
	if (!check_id(stream_class, stream->id) || !kerf_ctf_start_packets(stream) ||
	    !(used = kerf_ctf_allocate(trace, sizeof(*used))) ||
	    !(options->name ? create_file(stream, options->name) : create_default_file(stream)))
		return false;

	*used = (struct kerf_ctf_stream_id){ stream_class->stream_ids, stream->id };
	stream_class->stream_ids = used;
	if (stream->id >= stream_class->next_stream_id)
		stream_class->next_stream_id = stream->id + 1;

	stream->next = trace->streams;
	if (stream->next)
		stream->next->link = &stream->next;
	stream->link = &trace->streams;
	trace->streams = stream;
	return true;
}

kerf_ctf_stream *kerf_ctf_stream_new(kerf_ctf_stream_class *stream_class,
				     const struct kerf_ctf_stream_options *options)
{
	struct kerf_ctf_stream_options given;

	if (!kerf_ctf_exists(stream_class) ||
	    !kerf_ctf_read_options(&given, sizeof(given), options) ||
	    (given.name && !check_name(given.name)))
		return NULL;

	kerf_ctf_stream *stream = malloc(sizeof(*stream));

	if (!stream) {
		kerf_ctf_fail_memory();
		return NULL;
	}
	*stream = (kerf_ctf_stream){
		.stream_class = stream_class,
		.clock = stream_class->clock,
		.big_endian = stream_class->trace->byte_order == KERF_CTF_BIG_ENDIAN,
		.packet_bytes = !stream_class->packet_context
					? SIZE_MAX
					: given.packet_bytes ?: DEFAULT_PACKET_BYTES,
	};
	kerf_ctf_lock(stream_class->trace);

	bool added = add_stream(stream_class, stream, &given);

	kerf_ctf_unlock(stream_class->trace);
	if (added)
		return stream;
	free(stream->buffer.bytes);
	free(stream);
	return NULL;
}

uint64_t kerf_ctf_stream_get_id(const kerf_ctf_stream *stream)
{
	return stream->id;
}

const char *kerf_ctf_stream_get_name(const kerf_ctf_stream *stream)
{
	return stream->name;
}

void kerf_ctf_stream_free(kerf_ctf_stream *stream)
{
	kerf_ctf_trace *trace = stream->stream_class->trace;
	int saved_errno = errno;

	kerf_ctf_lock(trace);
	*stream->link = stream->next;
	if (stream->next)
		stream->next->link = stream->link;
	kerf_ctf_unlock(trace);
	if (!stream->packets)
		unlinkat(trace->dir_fd, stream->name, 0);
	free(stream->buffer.bytes);
	free(stream->name);
	free(stream);
	errno = saved_errno;
}

int kerf_ctf_stream_close(kerf_ctf_stream *stream)
{
	if (!kerf_ctf_exists(stream))
		return -1;

	bool has_events = kerf_ctf_packet_has_events(stream);
	int result = 0;

	if (has_events || stream->span.has_times)
		result = kerf_ctf_stream_flush(stream);
	else if (stream->discarded > stream->written_discarded)
		result = kerf_ctf_split_packet(stream) ? 0 : -1;
	kerf_ctf_stream_free(stream);
	return result;
}
