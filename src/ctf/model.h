/* The class model behind <kerf/ctf.h>. Whatever is in it has been checked and can be emitted. */
#pragma once

#include <kerf/ctf.h>

enum kerf_ctf_kind {
	KERF_CTF_INTEGER,
	KERF_CTF_FLOAT,
	KERF_CTF_STRING,
	KERF_CTF_ENUM,
	KERF_CTF_STRUCT,
	KERF_CTF_ARRAY,
	KERF_CTF_SEQUENCE,
	KERF_CTF_VARIANT,
};

struct kerf_ctf_type {
	const kerf_ctf_trace *trace;
	enum kerf_ctf_kind kind;
	unsigned depth; /* of the types nested in it */
	unsigned align; /* in a struct, the least that was asked for, or 0 */

	/* Integers and floats */
	unsigned bits;
	unsigned base;
	enum kerf_ctf_byte_order byte_order;
	bool is_signed;
	const kerf_ctf_clock *clock;

	const kerf_ctf_type *element; /* of an array or sequence; an enum's container */
	const char *reference;        /* a sequence's length field; a variant's tag field */
	const struct kerf_ctf_field *fields;
	const struct kerf_ctf_label *labels;
	size_t count; /* of fields, labels or array elements */
};

struct kerf_ctf_clock {
	kerf_ctf_clock *next;
	const kerf_ctf_trace *trace;
	const char *name;
	struct kerf_ctf_clock_options options;
};

struct kerf_ctf_event_class {
	kerf_ctf_event_class *next;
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
};

struct kerf_ctf_env_entry {
	struct kerf_ctf_env_entry *next;
	const char *name;
	const char *string; /* NULL for an integer */
	int64_t integer;
};

struct kerf_ctf_trace {
	struct kerf_ctf_block *blocks; /* all that the trace owns */
	const char *dir;
	int dir_fd; /* so that a later chdir() does not move the trace */
	uint8_t uuid[KERF_CTF_UUID_SIZE];
	enum kerf_ctf_byte_order byte_order; /* never KERF_CTF_NATIVE */
	const kerf_ctf_type *packet_header;
	struct kerf_ctf_env_entry *env;
	kerf_ctf_clock *clocks;
	kerf_ctf_stream_class *stream_classes;
};
