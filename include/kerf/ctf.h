/*
 * libkerf-ctf: writes CTF 1.8 traces whose classes are defined at run time. Needs libc only.
 *
 * A trace owns every clock, type, class and stream made from it, and copies every string and array
 * that it is given. Types are immutable and may be used any number of times within their trace.
 *
 * A stream is used by one thread at a time, and closing or freeing a trace uses all of its streams.
 * Every other call may be made from any thread at any time, though not from a signal handler.
 *
 * A call that fails returns NULL or -1 and changes nothing; kerf_ctf_error() says why, and errno
 * is the system's error or EINVAL. A call that is handed such a NULL fails too and keeps the first
 * message, so calls may be nested and checked once. In an option struct, though, NULL means the
 * default, and a getter that returns no status needs a real object.
 */
#ifndef KERF_CTF_H
#define KERF_CTF_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include <kerf/ctf_value.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef struct kerf_ctf_trace kerf_ctf_trace;
typedef struct kerf_ctf_clock kerf_ctf_clock;
typedef struct kerf_ctf_type kerf_ctf_type;
typedef struct kerf_ctf_stream_class kerf_ctf_stream_class;
typedef struct kerf_ctf_event_class kerf_ctf_event_class;
typedef struct kerf_ctf_stream kerf_ctf_stream;

/* The calling thread's latest failure. Valid until its next one. */
const char *kerf_ctf_error(void);

/*
 * Option structs start with their own size so that they can grow. Zero members, and a NULL
 * pointer to the struct, give the defaults. In C: KERF_CTF_OPTIONS(integer, .bits = 12).
 */
#define KERF_CTF_OPTIONS(kind, ...)                                                                \
	(&(struct kerf_ctf_##kind##_options){ .size = sizeof(struct kerf_ctf_##kind##_options),    \
					      __VA_ARGS__ })

#define KERF_CTF_UUID_SIZE 16

enum kerf_ctf_byte_order {
	KERF_CTF_NATIVE, /* for a trace, this machine's; for a type, its trace's */
	KERF_CTF_LITTLE_ENDIAN,
	KERF_CTF_BIG_ENDIAN,
};

/* Traces */

struct kerf_ctf_trace_options {
	size_t size;
	const uint8_t *uuid; /* default: random */
	enum kerf_ctf_byte_order byte_order;
	bool replace; /* delete an earlier trace's metadata and streams from the directory */
};

/*
 * Starts a trace in @dir, which is created if its parent exists. Readers take every file there for
 * a stream, so it may hold only hidden files and directories.
 */
kerf_ctf_trace *kerf_ctf_trace_new(const char *dir, const struct kerf_ctf_trace_options *options);

/* Replaces the metadata file in one step. After a failure the old file is still there. */
int kerf_ctf_trace_write_metadata(kerf_ctf_trace *trace);

/* Closes every stream and writes the metadata. Frees the trace even if that fails. */
int kerf_ctf_trace_close(kerf_ctf_trace *trace);

/* Frees the trace and its streams, and writes nothing more. Accepts NULL. */
void kerf_ctf_trace_free(kerf_ctf_trace *trace);

/* Lends KERF_CTF_UUID_SIZE bytes. */
const uint8_t *kerf_ctf_trace_get_uuid(const kerf_ctf_trace *trace);

/* Never KERF_CTF_NATIVE. */
enum kerf_ctf_byte_order kerf_ctf_trace_get_byte_order(const kerf_ctf_trace *trace);

/* Environment entries. @name is a C identifier; setting it again replaces its value. */
int kerf_ctf_trace_set_env_string(kerf_ctf_trace *trace, const char *name, const char *value);
int kerf_ctf_trace_set_env_integer(kerf_ctf_trace *trace, const char *name, int64_t value);

/* These fail if there is no such entry of that type. The string lasts as long as the trace. */
const char *kerf_ctf_trace_get_env_string(kerf_ctf_trace *trace, const char *name);
int kerf_ctf_trace_get_env_integer(kerf_ctf_trace *trace, const char *name, int64_t *value);

/* Clocks */

struct kerf_ctf_clock_options {
	size_t size;
	const char *description;
	const uint8_t *uuid;    /* default: none */
	uint64_t frequency;     /* in Hz; default: 1 GHz */
	uint64_t precision;     /* in cycles */
	int64_t offset_seconds; /* from the Unix epoch to the clock's zero... */
	uint64_t offset_cycles; /* ...plus this */
	bool absolute;          /* readers merge only traces whose clocks are absolute */
};

/* @name is a C identifier. */
kerf_ctf_clock *kerf_ctf_clock_new(kerf_ctf_trace *trace, const char *name,
				   const struct kerf_ctf_clock_options *options);
const char *kerf_ctf_clock_get_name(const kerf_ctf_clock *clock);

/* Lends the clock's properties, with the defaults filled in. */
const struct kerf_ctf_clock_options *kerf_ctf_clock_get_options(const kerf_ctf_clock *clock);

/* The current time, in cycles. It starts at 0 and cannot go back. Only KERF_CTF_NOW reads it. */
int kerf_ctf_clock_set_time(kerf_ctf_clock *clock, uint64_t time);
uint64_t kerf_ctf_clock_get_time(const kerf_ctf_clock *clock);

/* Types. Alignments are in bits, and are powers of two. */

struct kerf_ctf_integer_options {
	size_t size;
	unsigned bits;  /* 1 to 64; default: 64 */
	unsigned align; /* default: 8 for 8, 16, 32 or 64 bits, else 1 */
	unsigned base;  /* for display: 2, 8, 10 (the default) or 16 */
	enum kerf_ctf_byte_order byte_order;
	bool is_signed;
};

struct kerf_ctf_float_options {
	size_t size;
	unsigned bits;  /* 32 or 64 (the default) */
	unsigned align; /* default: 8 */
	enum kerf_ctf_byte_order byte_order;
};

/* Names the values from @first to @last. Cast them if the container is unsigned. */
struct kerf_ctf_label {
	const char *name;
	int64_t first, last;
};

/* A name is made of ASCII letters, digits and '_'. Names such as "event" and "1x" are fine. */
struct kerf_ctf_field {
	const char *name;
	const kerf_ctf_type *type;
};

/* These expand to an array and its length: KERF_CTF_FIELDS({ "x", u8 }, { "y", u8 }). C only. */
#define KERF_CTF_LIST(type, ...)                                                                   \
	(type[]){ __VA_ARGS__ }, sizeof((type[]){ __VA_ARGS__ }) / sizeof(type)
#define KERF_CTF_FIELDS(...) KERF_CTF_LIST(struct kerf_ctf_field, __VA_ARGS__)
#define KERF_CTF_LABELS(...) KERF_CTF_LIST(struct kerf_ctf_label, __VA_ARGS__)

const kerf_ctf_type *kerf_ctf_integer(kerf_ctf_trace *trace,
				      const struct kerf_ctf_integer_options *options);
const kerf_ctf_type *kerf_ctf_unsigned(kerf_ctf_trace *trace, unsigned bits);
const kerf_ctf_type *kerf_ctf_signed(kerf_ctf_trace *trace, unsigned bits);
const kerf_ctf_type *kerf_ctf_float(kerf_ctf_trace *trace,
				    const struct kerf_ctf_float_options *options);
const kerf_ctf_type *kerf_ctf_string(kerf_ctf_trace *trace);
const kerf_ctf_type *kerf_ctf_enum(kerf_ctf_trace *trace, const kerf_ctf_type *container,
				   const struct kerf_ctf_label *labels, size_t count);
const kerf_ctf_type *kerf_ctf_struct(kerf_ctf_trace *trace, const struct kerf_ctf_field *fields,
				     size_t count);
const kerf_ctf_type *kerf_ctf_array(kerf_ctf_trace *trace, const kerf_ctf_type *element,
				    uint32_t length);

/*
 * A sequence or a variant is a field of a struct, and depends on an earlier field of that same
 * struct; to nest one, nest the struct. @length_field is an unsigned integer.
 */
const kerf_ctf_type *kerf_ctf_sequence(kerf_ctf_trace *trace, const kerf_ctf_type *element,
				       const char *length_field);

/*
 * @tag_field is an enum whose labels do not overlap and are the names of @choices. Those start with
 * a letter and are not keywords of CTF's metadata language.
 */
const kerf_ctf_type *kerf_ctf_variant(kerf_ctf_trace *trace, const char *tag_field,
				      const struct kerf_ctf_field *choices, size_t count);

/* Classes. Their contexts and payloads are structs. */

struct kerf_ctf_stream_class_options {
	size_t size;
	const kerf_ctf_clock *clock;        /* default: events carry no time */
	const kerf_ctf_type *event_context; /* fields that every event carries */
	const kerf_ctf_type *packet_fields; /* added to the packet context, such as cpu_id */
	bool no_packet_context;             /* each stream is then one packet */
};

/* Stream classes are numbered from 0. */
kerf_ctf_stream_class *
kerf_ctf_stream_class_new(kerf_ctf_trace *trace,
			  const struct kerf_ctf_stream_class_options *options);
uint32_t kerf_ctf_stream_class_get_id(const kerf_ctf_stream_class *stream_class);

struct kerf_ctf_event_class_options {
	size_t size;
	const kerf_ctf_type *context; /* with no sequence or variant in it */
	uint32_t id; /* if has_id; default: one more than the stream class's highest, from 0 */
	unsigned log_level; /* if has_log_level: 0 (emergency) to 14 (debug) */
	bool has_id;
	bool has_log_level;
};

/* @name is any text. An event without a payload has a @count of 0. */
kerf_ctf_event_class *kerf_ctf_event_class_new(kerf_ctf_stream_class *stream_class,
					       const char *name,
					       const struct kerf_ctf_field *payload, size_t count,
					       const struct kerf_ctf_event_class_options *options);
uint32_t kerf_ctf_event_class_get_id(const kerf_ctf_event_class *event_class);
const char *kerf_ctf_event_class_get_name(const kerf_ctf_event_class *event_class);

/* Streams. Each is a file, open only while a packet is appended to it. */

struct kerf_ctf_stream_options {
	size_t size;
	const char *name;    /* of the file; default: stream_CLASS_ID */
	size_t packet_bytes; /* the most that a packet of several events takes; default: 256 KiB */
	uint64_t id; /* if has_id; default: one more than the stream class's highest, from 0 */
	bool has_id;
};

kerf_ctf_stream *kerf_ctf_stream_new(kerf_ctf_stream_class *stream_class,
				     const struct kerf_ctf_stream_options *options);
uint64_t kerf_ctf_stream_get_id(const kerf_ctf_stream *stream);
const char *kerf_ctf_stream_get_name(const kerf_ctf_stream *stream);

/* As an event's time: the current time of its stream's clock. */
#define KERF_CTF_NOW UINT64_MAX

/*
 * Adds an event, after writing the open packet if it does not fit there. @time is in the clock's
 * cycles and cannot go back within a stream; with no clock it is ignored.
 *
 * @values are the leaves, depth first, of the stream class's event context, the event's context and
 * its payload. A sequence's length and a variant's tag are the values of those earlier fields.
 * KERF_CTF_WRITE(stream, event_class, time, 42, "text", 1.5) builds the array.
 */
int kerf_ctf_stream_write(kerf_ctf_stream *stream, const kerf_ctf_event_class *event_class,
			  uint64_t time, const struct kerf_ctf_value *values, size_t count);

/*
 * Sets the class's packet_fields for the events that follow; it must come before the first. If the
 * values change, the events so far are first written as a packet with the old ones.
 */
int kerf_ctf_stream_set_packet_fields(kerf_ctf_stream *stream, const struct kerf_ctf_value *values,
				      size_t count);

/*
 * Sets the time span of all that comes between the last flush and the next, whose events must lie
 * within it. By default a packet runs from its first event to its last.
 */
int kerf_ctf_stream_set_packet_times(kerf_ctf_stream *stream, uint64_t begin, uint64_t end);

/* Counts events that the producer lost. Readers report them with the open packet. */
int kerf_ctf_stream_add_discarded(kerf_ctf_stream *stream, uint64_t count);
uint64_t kerf_ctf_stream_get_discarded(const kerf_ctf_stream *stream);

/*
 * Writes the open packet, and before it the metadata if that has changed. It needs an event since
 * the last flush, or the packet's times set. After a failure the file holds whole packets, and the
 * call may be tried again.
 */
int kerf_ctf_stream_flush(kerf_ctf_stream *stream);

/* Writes what is pending, and frees the stream even if that fails. An unused one leaves no file. */
int kerf_ctf_stream_close(kerf_ctf_stream *stream);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
