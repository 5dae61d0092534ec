#include <string.h>

#include "ctf/error.h"
#include "ctf/layout.h"
#include "ctf/memory.h"
#include "ctf/type.h"

/* Readers know these by name, and stream/packet.c fills them in this order. The first two are left
 * out when there is no clock. */
static const char *const packet_fields[] = {
	"timestamp_begin", "timestamp_end",  "content_size",
	"packet_size",     "packet_seq_num", "events_discarded",
};
#define N_PACKET_FIELDS (sizeof(packet_fields) / sizeof(packet_fields[0]))
#define N_TIME_FIELDS 2

static bool check_extra_name(const char *name, size_t n_reserved)
{
	for (size_t i = 0; i < n_reserved; i++) {
		if (strcmp(name, packet_fields[i]) == 0)
			return kerf_ctf_fail("packet fields: the name \"%s\" is CTF's own", name);
	}
	return true;
}

/* Readers look for the times at any depth. */
static bool check_nested_names(const kerf_ctf_type *type)
{
	if (type->element)
		return check_nested_names(type->element);
	for (size_t i = 0; type->fields && i < type->count; i++) {
		if (!check_extra_name(type->fields[i].name, N_TIME_FIELDS) ||
		    !check_nested_names(type->fields[i].type))
			return false;
	}
	return true;
}

static bool check_extra_fields(const kerf_ctf_trace *trace, const kerf_ctf_type *extra)
{
	if (!kerf_ctf_check_scope(trace, "packet fields", extra))
		return false;
	for (size_t i = 0; i < extra->count; i++) {
		if (!check_extra_name(extra->fields[i].name, N_PACKET_FIELDS))
			return false;
	}
	return check_nested_names(extra);
}

static const kerf_ctf_type *default_packet_context(kerf_ctf_trace *trace, const kerf_ctf_type *time,
						   const kerf_ctf_type *extra)
{
	if (extra && !check_extra_fields(trace, extra))
		return NULL;

	size_t n_extra = extra ? extra->count : 0;
	struct kerf_ctf_field fields[N_PACKET_FIELDS + n_extra];
	const kerf_ctf_type *u64 = kerf_ctf_unsigned(trace, 64);
	size_t count = 0;

	for (size_t i = time ? 0 : N_TIME_FIELDS; i < N_PACKET_FIELDS; i++)
		fields[count++] =
			(struct kerf_ctf_field){ packet_fields[i], i < N_TIME_FIELDS ? time : u64 };
	for (size_t i = 0; i < n_extra; i++)
		fields[count++] = extra->fields[i];
	return kerf_ctf_struct(trace, fields, count);
}

static const kerf_ctf_type *default_event_header(kerf_ctf_trace *trace, const kerf_ctf_type *time)
{
	const struct kerf_ctf_field fields[] = {
		{ "id", kerf_ctf_unsigned(trace, 32) },
		{ "timestamp", time },
	};

	return kerf_ctf_struct(trace, fields, time ? 2 : 1);
}

static kerf_ctf_stream_class *add_stream_class(kerf_ctf_stream_class draft)
{
	kerf_ctf_stream_class *added = kerf_ctf_copy(draft.trace, &draft, sizeof(draft));
	kerf_ctf_stream_class **end = &draft.trace->stream_classes;

	if (!added)
		return NULL;
	added->events_end = &added->events;
	kerf_ctf_lock(draft.trace);
	for (; *end; end = &(*end)->next)
		added->id++;
	*end = added;
	kerf_ctf_unlock_changed(draft.trace, true);
	return added;
}

kerf_ctf_stream_class *
kerf_ctf_stream_class_new(kerf_ctf_trace *trace,
			  const struct kerf_ctf_stream_class_options *options)
{
	struct kerf_ctf_stream_class_options given;
	const kerf_ctf_type *time = NULL;

	if (!kerf_ctf_exists(trace) || !kerf_ctf_read_options(&given, sizeof(given), options))
		return NULL;
	if (given.no_packet_context && given.packet_fields) {
		kerf_ctf_fail("packet fields need a packet context");
		return NULL;
	}
	if (given.event_context &&
	    !kerf_ctf_check_scope(trace, "event context", given.event_context))
		return NULL;
	if (given.clock && !(time = kerf_ctf_timestamp(trace, given.clock, 64, 8)))
		return NULL;

	kerf_ctf_stream_class draft = {
		.trace = trace,
		.event_header = default_event_header(trace, time),
		.event_context = given.event_context,
		.clock = given.clock,
		.packet_fields = given.packet_fields,
	};

	if (!given.no_packet_context &&
	    !(draft.packet_context = default_packet_context(trace, time, given.packet_fields)))
		return NULL;
	return draft.event_header ? add_stream_class(draft) : NULL;
}

kerf_ctf_stream_class *kerf_ctf_stream_class_new_custom(kerf_ctf_trace *trace,
							const kerf_ctf_type *packet_context,
							const kerf_ctf_type *event_header)
{
	if (!kerf_ctf_check_scope(trace, "packet context", packet_context) ||
	    !kerf_ctf_check_scope(trace, "event header", event_header))
		return NULL;
	return add_stream_class((kerf_ctf_stream_class){ .trace = trace,
							 .packet_context = packet_context,
							 .event_header = event_header,
							 .is_custom = true });
}

uint32_t kerf_ctf_stream_class_get_id(const kerf_ctf_stream_class *stream_class)
{
	return stream_class->id;
}
