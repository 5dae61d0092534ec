#include <inttypes.h>

#include "ctf/error.h"
#include "ctf/memory.h"
#include "ctf/stream/plan.h"
#include "ctf/type.h"

#define MAX_LOG_LEVEL 14

static bool check_id(const kerf_ctf_stream_class *stream_class, const char *name, uint64_t id)
{
	if (id > UINT32_MAX)
		return kerf_ctf_fail("event \"%s\": no id is left above the highest; give it one",
				     name);
	/* Rising ids, the usual case, need no search. */
	if (id >= stream_class->next_event_id)
		return true;
	for (const kerf_ctf_event_class *other = stream_class->events; other; other = other->next) {
		if (other->id == id)
			return kerf_ctf_fail("event \"%s\": id %" PRIu64 " is taken by \"%s\"",
					     name, id, other->name);
	}
	return true;
}

static bool check_options(const kerf_ctf_trace *trace, const char *name,
			  const struct kerf_ctf_event_class_options *options)
{
	if (!name || !name[0])
		return kerf_ctf_fail("every event class needs a name");
	if (options->has_log_level && options->log_level > MAX_LOG_LEVEL)
		return kerf_ctf_fail("event \"%s\": a log level is 0 to %d, not %u", name,
				     MAX_LOG_LEVEL, options->log_level);
	if (!options->context)
		return true;
	if (!kerf_ctf_check_scope(trace, name, options->context))
		return false;
	/* CTF allows it, but Babeltrace 2.0.4 aborts on the metadata. */
	return !options->context->has_references ||
	       kerf_ctf_fail("event \"%s\": its own context cannot hold a sequence or variant; "
			     "move that to the payload",
			     name);
}

static kerf_ctf_event_class *add_event_class(kerf_ctf_stream_class *stream_class,
					     const kerf_ctf_event_class *draft, uint64_t id)
{
	if (!check_id(stream_class, draft->name, id))
		return NULL;

	kerf_ctf_event_class *event_class =
		kerf_ctf_copy(stream_class->trace, draft, sizeof(*draft));

	if (!event_class)
		return NULL;
	event_class->id = (uint32_t)id;
	*stream_class->events_end = event_class;
	stream_class->events_end = &event_class->next;
	if (id >= stream_class->next_event_id)
		stream_class->next_event_id = id + 1;
	return event_class;
}

kerf_ctf_event_class *kerf_ctf_event_class_new(kerf_ctf_stream_class *stream_class,
					       const char *name,
					       const struct kerf_ctf_field *payload, size_t count,
					       const struct kerf_ctf_event_class_options *options)
{
	struct kerf_ctf_event_class_options given;

	if (!kerf_ctf_exists(stream_class) ||
	    !kerf_ctf_read_options(&given, sizeof(given), options))
		return NULL;

	kerf_ctf_trace *trace = stream_class->trace;

	if (!check_options(trace, name, &given))
		return NULL;

	kerf_ctf_event_class draft = {
		.stream_class = stream_class,
		.name = kerf_ctf_copy_string(trace, name),
		.log_level = given.has_log_level ? (int)given.log_level : -1,
		.context = given.context,
		.payload = count ? kerf_ctf_struct(trace, payload, count) : NULL,
	};

	if (!draft.name || (count && !draft.payload) || !kerf_ctf_make_plan(&draft))
		return NULL;
	kerf_ctf_lock(trace);

	kerf_ctf_event_class *event_class = add_event_class(
		stream_class, &draft, given.has_id ? given.id : stream_class->next_event_id);

	kerf_ctf_unlock_changed(trace, event_class);
	return event_class;
}

uint32_t kerf_ctf_event_class_get_id(const kerf_ctf_event_class *event_class)
{
	return event_class->id;
}

const char *kerf_ctf_event_class_get_name(const kerf_ctf_event_class *event_class)
{
	return event_class->name;
}
