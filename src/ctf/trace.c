#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "ctf/directory.h"
#include "ctf/error.h"
#include "ctf/layout.h"
#include "ctf/memory.h"
#include "ctf/stream/stream.h"
#include "ctf/type.h"

static bool set_uuid(kerf_ctf_trace *trace, const uint8_t *uuid)
{
	if (uuid) {
		memcpy(trace->uuid, uuid, KERF_CTF_UUID_SIZE);
		return true;
	}
	if (getentropy(trace->uuid, KERF_CTF_UUID_SIZE) != 0)
		return kerf_ctf_fail_system("cannot make a UUID");
	/* RFC 4122's version (4, random) and variant bits. */
	trace->uuid[6] = (trace->uuid[6] & 0x0f) | 0x40;
	trace->uuid[8] = (trace->uuid[8] & 0x3f) | 0x80;
	return true;
}

static bool set_byte_order(kerf_ctf_trace *trace, enum kerf_ctf_byte_order order)
{
	if ((unsigned)order > KERF_CTF_BIG_ENDIAN)
		return kerf_ctf_fail("unknown byte order %d", order);
	if (order == KERF_CTF_NATIVE)
		order = BYTE_ORDER == BIG_ENDIAN ? KERF_CTF_BIG_ENDIAN : KERF_CTF_LITTLE_ENDIAN;
	trace->byte_order = order;
	return true;
}

static bool set_default_packet_header(kerf_ctf_trace *trace)
{
	const kerf_ctf_type *u32 = kerf_ctf_unsigned(trace, 32);
	const struct kerf_ctf_field fields[] = {
		{ "magic", u32 },
		{ "uuid", kerf_ctf_array(trace, kerf_ctf_unsigned(trace, 8), KERF_CTF_UUID_SIZE) },
		{ "stream_id", u32 },
		{ "stream_instance_id", kerf_ctf_unsigned(trace, 64) },
	};

	trace->packet_header = kerf_ctf_struct(trace, fields, sizeof(fields) / sizeof(fields[0]));
	return trace->packet_header;
}

kerf_ctf_trace *kerf_ctf_trace_new(const char *dir, const struct kerf_ctf_trace_options *options)
{
	struct kerf_ctf_trace_options given;

	if (!kerf_ctf_read_options(&given, sizeof(given), options))
		return NULL;

	kerf_ctf_trace *trace = calloc(1, sizeof(*trace));

	if (!trace) {
		kerf_ctf_fail_memory();
		return NULL;
	}
	trace->dir_fd = -1;
	pthread_mutex_init(&trace->lock, NULL);
	if (set_uuid(trace, given.uuid) && set_byte_order(trace, given.byte_order) &&
	    set_default_packet_header(trace) && kerf_ctf_open_directory(trace, dir, given.replace))
		return trace;
	kerf_ctf_trace_free(trace);
	return NULL;
}

int kerf_ctf_trace_close(kerf_ctf_trace *trace)
{
	struct kerf_ctf_failure first;
	int result = kerf_ctf_trace_write_metadata(trace);

	kerf_ctf_save_failure(&first);
	/* One stream's failure does not cost the others their events. */
	while (trace && trace->streams) {
		if (kerf_ctf_stream_close(trace->streams) < 0 && result == 0) {
			kerf_ctf_save_failure(&first);
			result = -1;
		}
	}
	kerf_ctf_trace_free(trace);
	if (result < 0)
		kerf_ctf_restore_failure(&first);
	return result;
}

void kerf_ctf_trace_free(kerf_ctf_trace *trace)
{
	if (!trace)
		return;
	while (trace->streams)
		kerf_ctf_stream_free(trace->streams);
	if (trace->dir_fd >= 0)
		close(trace->dir_fd);
	kerf_ctf_free_copies(trace);
	pthread_mutex_destroy(&trace->lock);
	free(trace);
}

const uint8_t *kerf_ctf_trace_get_uuid(const kerf_ctf_trace *trace)
{
	return trace->uuid;
}

enum kerf_ctf_byte_order kerf_ctf_trace_get_byte_order(const kerf_ctf_trace *trace)
{
	return trace->byte_order;
}
