#include "recording/metadata.h"

#include "base/error.h"
#include "base/time.h"
#include "ctf/layout.h"
#include "ctf/tsdl.h"
#include "recording/format.h"
#include "recording/heap.h"
#include "recording/slice.h"
#include "recording/symbols.h"
#include "wire/reading.h"

struct KerfMetadata {
	kerf_ctf_trace *trace;
	kerf_ctf_clock *clock;
	kerf_ctf_stream_class *stream;
};

static const kerf_ctf_type *bits(kerf_ctf_trace *trace, unsigned size, unsigned align)
{
	return kerf_ctf_integer(trace, KERF_CTF_OPTIONS(integer, .bits = size, .align = align));
}

static const kerf_ctf_type *event_header(kerf_ctf_trace *trace, const kerf_ctf_clock *clock)
{
	const kerf_ctf_type *time = kerf_ctf_timestamp(trace, clock, KERF_TIME_BITS, 1);
	const kerf_ctf_type *tag =
		kerf_ctf_enum(trace, bits(trace, KERF_TAG_BITS, 1),
			      KERF_CTF_LABELS({ "other", 0, 0 }, { "call", 1, 3 }));
	const kerf_ctf_type *other =
		kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "id", bits(trace, KERF_ID_BITS, 1) },
						       { "timestamp", time }));
	const kerf_ctf_type *call = kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "timestamp", time }));
	const kerf_ctf_type *rest = kerf_ctf_variant(
		trace, "id", KERF_CTF_FIELDS({ "other", other }, { "call", call }));

	return kerf_ctf_aligned_struct(trace, 64, KERF_CTF_FIELDS({ "id", tag }, { "v", rest }));
}

static const kerf_ctf_type *packet_context(kerf_ctf_trace *trace, const kerf_ctf_clock *clock)
{
	const kerf_ctf_type *time = kerf_ctf_timestamp(trace, clock, 64, 64);
	const kerf_ctf_type *u32 = bits(trace, 32, 32), *u64 = bits(trace, 64, 64);
	const struct kerf_ctf_field fields[] = {
		{ "timestamp_begin", time },
		{ "timestamp_end", time },
		{ "content_size", u64 },
		{ "packet_size", u64 },
		{ "packet_seq_num", u64 },
		{ "events_discarded", u64 },
		{ "order", u64 },
		{ "packet_sum", u64 },
		{ "pid", u32 },
		{ "tid", u32 },
		{ "whole_until", u64 },
	};

	return kerf_ctf_struct(trace, fields, G_N_ELEMENTS(fields));
}

static bool add_class(kerf_ctf_stream_class *stream, KerfEventClass id, const char *name,
		      const struct kerf_ctf_field *payload, size_t count)
{
	return kerf_ctf_event_class_new(stream, name, payload, count,
					KERF_CTF_OPTIONS(event_class, .id = id, .has_id = true));
}

static bool describe_heap(kerf_ctf_trace *trace, kerf_ctf_stream_class *stream)
{
#define WORD(name) { #name, u64 },
#define LABEL(id, name) { name, KERF_ALLOCATOR_##id, KERF_ALLOCATOR_##id },
	const kerf_ctf_type *u32 = bits(trace, 32, 32), *u64 = bits(trace, 64, 64);
	const kerf_ctf_type *allocator =
		kerf_ctf_enum(trace, u32, KERF_CTF_LABELS(KERF_ALLOCATORS(LABEL)));
	const kerf_ctf_type *address =
		kerf_ctf_integer(trace, KERF_CTF_OPTIONS(integer, .align = 64, .base = 16));

	return add_class(stream, KERF_EVENT_HEAP_TOTAL, "heap_total",
			 KERF_CTF_FIELDS({ "stack", u64 }, KERF_HEAP_TOTAL_FIELDS(WORD))) &&
	       add_class(stream, KERF_EVENT_ALLOCATION, "allocation",
			 KERF_CTF_FIELDS({ "stack", u32 }, { "allocator", allocator },
					 { "address", address }, { "size", u64 })) &&
	       add_class(stream, KERF_EVENT_FREE, "free",
			 KERF_CTF_FIELDS({ "address", address }, { "size", u64 })) &&
	       add_class(stream, KERF_EVENT_HEAP_SIZE, "heap_size",
			 KERF_CTF_FIELDS(KERF_HEAP_SIZE_FIELDS(WORD))) &&
	       add_class(stream, KERF_EVENT_HEAP_LIVE, "heap_live",
			 KERF_CTF_FIELDS(KERF_HEAP_LIVE_FIELDS(WORD)));
}

static bool describe(kerf_ctf_trace *trace, kerf_ctf_stream_class *stream)
{
	const kerf_ctf_type *hook = bits(trace, KERF_ID_BITS, 1);
	const kerf_ctf_type *u32 = bits(trace, 32, 32), *u64 = bits(trace, 64, 64);
	const kerf_ctf_type *argument =
		kerf_ctf_integer(trace, KERF_CTF_OPTIONS(integer, .align = 64, .is_signed = true));
	const kerf_ctf_type *packed_argument =
		kerf_ctf_integer(trace, KERF_CTF_OPTIONS(integer, .align = 1, .is_signed = true));
	const kerf_ctf_type *reason =
		kerf_ctf_enum(trace, u32,
			      KERF_CTF_LABELS({ "skipped", KERF_LEAVE_SKIPPED, KERF_LEAVE_SKIPPED },
					      { "unwound", KERF_LEAVE_UNWOUND, KERF_LEAVE_UNWOUND },
					      { "ended", KERF_LEAVE_ENDED, KERF_LEAVE_ENDED }));
#define SLICE_FIELD(name) { #name, argument },
	const struct kerf_ctf_field slice[] = { KERF_SLICE_FIELDS(SLICE_FIELD) };

	return add_class(stream, KERF_EVENT_ENTER, "enter", KERF_CTF_FIELDS({ "fn", hook })) &&
	       add_class(stream, KERF_EVENT_EXIT, "exit", KERF_CTF_FIELDS({ "fn", hook })) &&
	       add_class(stream, KERF_EVENT_ENTER_ARGUMENT, "enter_with_argument",
			 KERF_CTF_FIELDS({ "fn", hook }, { "argument", packed_argument })) &&
	       add_class(stream, KERF_EVENT_SAMPLE, "sample",
			 KERF_CTF_FIELDS({ "stack", u32 }, { "weight", u32 })) &&
	       add_class(stream, KERF_EVENT_LEAVE, "leave",
			 KERF_CTF_FIELDS({ "fn", u32 }, { "reason", reason })) &&
	       add_class(stream, KERF_EVENT_LATE_EXIT, "late_exit",
			 KERF_CTF_FIELDS({ "fn", u64 }, { "entered", u64 }, { "left", u64 })) &&
	       add_class(stream, KERF_EVENT_UNTIMED_CALL, "untimed_call",
			 KERF_CTF_FIELDS({ "fn", u32 }, { "has_argument", u32 },
					 { "argument", argument })) &&
	       add_class(stream, KERF_EVENT_PREEMPTED, "preempted", NULL, 0) &&
	       add_class(stream, KERF_EVENT_BLOCKED, "blocked", NULL, 0) &&
	       add_class(stream, KERF_EVENT_RUNNING, "running", NULL, 0) &&
	       add_class(stream, KERF_EVENT_FAULT, "page_fault", NULL, 0) &&
	       add_class(stream, KERF_EVENT_FAULT_END, "page_fault_end", NULL, 0) &&
	       add_class(stream, KERF_EVENT_READING, "reading",
			 KERF_CTF_FIELDS({ "of", bits(trace, KERF_READING_ID_BITS, 1) },
					 { "total", bits(trace, 64 - KERF_READING_ID_BITS, 1) })) &&
	       add_class(stream, KERF_EVENT_SLOW, "slow_transaction",
			 KERF_CTF_FIELDS({ "duration_ns", u64 })) &&
	       add_class(stream, KERF_EVENT_SLICE, "slice", slice, G_N_ELEMENTS(slice)) &&
	       describe_heap(trace, stream) &&
	       kerf_ctf_trace_set_env_string(trace, "tracer_name", "kerf") == 0 &&
	       kerf_ctf_trace_set_env_string(trace, "domain", "kerf") == 0 &&
	       kerf_ctf_trace_set_env_integer(trace, "kerf_recording", KERF_RECORDING_VERSION) == 0;
}

KerfMetadata *kerf_metadata_new(const char *ctf_dir, GError **error)
{
	KerfMetadata *metadata = g_new(KerfMetadata, 1);

	metadata->trace = kerf_ctf_trace_new(ctf_dir, NULL);
	metadata->clock = kerf_ctf_clock_new(metadata->trace, "kerf",
					     KERF_CTF_OPTIONS(clock, .absolute = true));
	metadata->stream = kerf_ctf_stream_class_new_custom(
		metadata->trace, packet_context(metadata->trace, metadata->clock),
		event_header(metadata->trace, metadata->clock));
	if (metadata->stream && describe(metadata->trace, metadata->stream))
		return metadata;
	(void)kerf_fail(error, "%s", kerf_ctf_error());
	kerf_metadata_free(metadata);
	return NULL;
}

void kerf_metadata_free(KerfMetadata *metadata)
{
	if (metadata)
		kerf_ctf_trace_free(metadata->trace);
	g_free(metadata);
}

const uint8_t *kerf_metadata_get_uuid(const KerfMetadata *metadata)
{
	return kerf_ctf_trace_get_uuid(metadata->trace);
}

kerf_ctf_trace *kerf_metadata_get_trace(const KerfMetadata *metadata)
{
	return metadata->trace;
}

const kerf_ctf_clock *kerf_metadata_get_clock(const KerfMetadata *metadata)
{
	return metadata->clock;
}

bool kerf_metadata_add_probe(KerfMetadata *metadata, uint32_t id, const char *name, uint32_t kind)
{
	g_autofree char *event_name = kerf_probe_format_event_name(name, kind);
	struct kerf_ctf_field value = { "value", bits(metadata->trace, 64, 64) };
	bool has_value = kerf_probe_has_value(kind);

	return add_class(metadata->stream, kerf_probe_class(id, has_value), event_name, &value,
			 has_value);
}

size_t kerf_metadata_measure(const KerfMetadata *metadata)
{
	char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		g_error("out of memory");
	kerf_ctf_write_tsdl(out, metadata->trace);
	fclose(out);
	free(text);
	return size;
}

bool kerf_metadata_write(KerfMetadata *metadata, const KerfManifest *manifest, GError **error)
{
	uint64_t hz = manifest->clock_hz;
	__int128 zero =
		(__int128)manifest->start_unix_ns * hz / KERF_NS_PER_SECOND - manifest->start_time;
	uint64_t cycles = (zero % hz + hz) % hz;

	if (kerf_ctf_clock_calibrate(metadata->clock, hz, (int64_t)((zero - cycles) / hz), cycles) <
		    0 ||
	    kerf_ctf_trace_write_metadata(metadata->trace) < 0)
		return kerf_fail(error, "%s", kerf_ctf_error());
	return true;
}
