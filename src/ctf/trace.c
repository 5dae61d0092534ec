#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctf/error.h"
#include "ctf/layout.h"
#include "ctf/memory.h"
#include "ctf/names.h"
#include "ctf/type.h"

static bool set_uuid(kerf_ctf_trace *trace, const uint8_t *uuid)
{
	if (uuid) {
		memcpy(trace->uuid, uuid, KERF_CTF_UUID_SIZE);
		return true;
	}
	if (getentropy(trace->uuid, KERF_CTF_UUID_SIZE) != 0)
		return kerf_ctf_fail("cannot make a UUID: %m");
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

static bool open_dir(kerf_ctf_trace *trace, const char *dir)
{
	if (!dir)
		return kerf_ctf_fail("a trace needs a directory");
	if (!(trace->dir = kerf_ctf_copy_string(trace, dir)))
		return false;
	if (mkdir(dir, 0777) != 0 && errno != EEXIST)
		return kerf_ctf_fail("cannot create %s: %m", dir);
	trace->dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return trace->dir_fd >= 0 || kerf_ctf_fail("cannot open %s: %m", dir);
}

kerf_ctf_trace *kerf_ctf_trace_new(const char *dir, const struct kerf_ctf_trace_options *options)
{
	struct kerf_ctf_trace_options given;

	if (!kerf_ctf_read_options(&given, sizeof(given), options))
		return NULL;

	kerf_ctf_trace *trace = calloc(1, sizeof(*trace));

	if (!trace) {
		kerf_ctf_fail("out of memory");
		return NULL;
	}
	trace->dir_fd = -1;
	if (set_uuid(trace, given.uuid) && set_byte_order(trace, given.byte_order) &&
	    set_default_packet_header(trace) && open_dir(trace, dir))
		return trace;
	kerf_ctf_trace_free(trace);
	return NULL;
}

int kerf_ctf_trace_close(kerf_ctf_trace *trace)
{
	int result = kerf_ctf_trace_write_metadata(trace);

	kerf_ctf_trace_free(trace);
	return result;
}

void kerf_ctf_trace_free(kerf_ctf_trace *trace)
{
	if (!trace)
		return;
	if (trace->dir_fd >= 0)
		close(trace->dir_fd);
	kerf_ctf_free_copies(trace);
	free(trace);
}

const uint8_t *kerf_ctf_trace_get_uuid(const kerf_ctf_trace *trace)
{
	return trace->uuid;
}

int kerf_ctf_trace_set_packet_header(kerf_ctf_trace *trace, const kerf_ctf_type *header)
{
	if (!kerf_ctf_check_scope(trace, "packet header", header))
		return -1;
	trace->packet_header = header;
	return 0;
}

static int set_env(kerf_ctf_trace *trace, const char *name, const char *string, int64_t integer)
{
	if (!kerf_ctf_exists(trace) || !kerf_ctf_check_identifier("environment entry", name))
		return -1;
	if (string && !(string = kerf_ctf_copy_string(trace, string)))
		return -1;

	struct kerf_ctf_env_entry **entry = &trace->env;

	while (*entry && strcmp((*entry)->name, name) != 0)
		entry = &(*entry)->next;
	if (!*entry) {
		struct kerf_ctf_env_entry draft = { .name = kerf_ctf_copy_string(trace, name) };

		if (!draft.name || !(*entry = kerf_ctf_copy(trace, &draft, sizeof(draft))))
			return -1;
	}
	(*entry)->string = string;
	(*entry)->integer = integer;
	return 0;
}

int kerf_ctf_trace_set_env_string(kerf_ctf_trace *trace, const char *name, const char *value)
{
	if (!value) {
		kerf_ctf_fail("an environment entry's value is NULL");
		return -1;
	}
	return set_env(trace, name, value, 0);
}

int kerf_ctf_trace_set_env_integer(kerf_ctf_trace *trace, const char *name, int64_t value)
{
	return set_env(trace, name, NULL, value);
}
