/*
 * The class model behind <kerf/ctf.h>. Whatever is in it has been checked and can be emitted.
 * The trace's lock guards the lists and counters. What writing an event reads never changes.
 */
#pragma once

#include <kerf/ctf.h>
#include <pthread.h>
#include <stdatomic.h>

enum kerf_ctf_kind {
	KERF_CTF_TYPE_INTEGER,
	KERF_CTF_TYPE_FLOAT,
	KERF_CTF_TYPE_STRING,
	KERF_CTF_TYPE_ENUM,
	KERF_CTF_TYPE_STRUCT,
	KERF_CTF_TYPE_ARRAY,
	KERF_CTF_TYPE_SEQUENCE,
	KERF_CTF_TYPE_VARIANT,
};

/* How a struct's sequence or variant finds its length or choice. */
struct kerf_ctf_link {
	size_t field;                          /* the index of the length or tag */
	const struct kerf_ctf_field **choices; /* for each of the tag's labels */
};

struct kerf_ctf_type {
	const kerf_ctf_trace *trace;
	enum kerf_ctf_kind kind;
	unsigned depth;       /* of the types nested in it */
	unsigned align;       /* in a struct, the least that was asked for, or 0 */
	unsigned start_align; /* what readers align it to, given what it contains */

	/* Integers and floats */
	unsigned bits;
	unsigned base;
	enum kerf_ctf_byte_order byte_order;
	bool is_signed;
	const kerf_ctf_clock *clock;

	const kerf_ctf_type *element; /* of an array or sequence; an enum's container */
	const char *reference;        /* a sequence's length field; a variant's tag field */
	const struct kerf_ctf_field *fields;
	const struct kerf_ctf_link *links; /* one a field; NULL if no field needs one */
	bool has_references;               /* it is or contains a sequence or variant */
	const struct kerf_ctf_label *labels;
	size_t count; /* of fields, labels or array elements */
};

struct kerf_ctf_clock {
	kerf_ctf_clock *next;
	kerf_ctf_trace *trace;
	const char *name;
	struct kerf_ctf_clock_options options;
	_Atomic uint64_t time;
};

struct kerf_ctf_event_class {
	kerf_ctf_event_class *next;
	const kerf_ctf_stream_class *stream_class;
	const struct kerf_ctf_plan *plan; /* NULL if its layout is not flat */
	const char *name;
	uint32_t id;
	int log_level; /* or -1 */
	const kerf_ctf_type *context, *payload;
};

struct kerf_ctf_stream_class {
	kerf_ctf_stream_class *next;
	kerf_ctf_trace *trace;
	uint32_t id;
	const kerf_ctf_type *packet_context, *event_header, *event_context;
	kerf_ctf_event_class *events, **events_end;
	uint64_t next_event_id; /* above every id in use */

	bool is_custom; /* its producer packs its packets, so it has no streams here */
	const kerf_ctf_clock *clock;
	const kerf_ctf_type *packet_fields;    /* the end of packet_context */
	struct kerf_ctf_stream_id *stream_ids; /* of closed streams too */
	uint64_t next_stream_id;               /* above every id in use */
};

struct kerf_ctf_env_entry {
	struct kerf_ctf_env_entry *next;
	const char *name;
	const char *string; /* NULL for an integer */
	int64_t integer;
};

struct kerf_ctf_trace {
	struct kerf_ctf_block *_Atomic blocks; /* all that the trace owns, except streams */
	pthread_mutex_t lock;
	bool metadata_is_current;
	const char *dir;
	int dir_fd; /* so that a later chdir() does not move the trace */
	uint8_t uuid[KERF_CTF_UUID_SIZE];
	enum kerf_ctf_byte_order byte_order; /* never KERF_CTF_NATIVE */
	const kerf_ctf_type *packet_header;
	struct kerf_ctf_env_entry *env;
	kerf_ctf_clock *clocks;
	kerf_ctf_stream_class *stream_classes;
	kerf_ctf_stream *streams; /* the open ones */
};

static inline void kerf_ctf_lock(kerf_ctf_trace *trace)
{
	pthread_mutex_lock(&trace->lock);
}

static inline void kerf_ctf_unlock(kerf_ctf_trace *trace)
{
	pthread_mutex_unlock(&trace->lock);
}

/* Unlocks, and has the metadata written again before the next packet if it has @changed. */
static inline void kerf_ctf_unlock_changed(kerf_ctf_trace *trace, bool changed)
{
	if (changed)
		trace->metadata_is_current = false;
	kerf_ctf_unlock(trace);
}
