/* Packs streams by hand, and has both Babeltraces read them under the emitted metadata. */
#include <stdbool.h>

#include "ctf/layout.h"
#include "readers.h"

typedef struct {
	uint8_t bytes[512];
	size_t bits;
	bool big_endian;
} Packet;

static void put(Packet *packet, unsigned bits, uint64_t value)
{
	for (unsigned i = 0; i < bits; i++, packet->bits++) {
		unsigned bit = value >> (packet->big_endian ? bits - 1 - i : i) & 1;
		unsigned place = packet->big_endian ? 7 - packet->bits % 8 : packet->bits % 8;

		packet->bytes[packet->bits / 8] |= bit << place;
	}
}

static void put_string(Packet *packet, const char *text)
{
	do
		put(packet, 8, (uint8_t)*text);
	while (*text++);
}

static void put_header(Packet *packet, const kerf_ctf_trace *trace, uint32_t stream_class)
{
	put(packet, 32, KERF_CTF_MAGIC);
	for (int i = 0; i < KERF_CTF_UUID_SIZE; i++)
		put(packet, 8, kerf_ctf_trace_get_uuid(trace)[i]);
	put(packet, 32, stream_class);
	put(packet, 64, 7);
}

/* The six standard fields. Returns where the sizes go, which save() fills in. */
static size_t put_context(Packet *packet, uint64_t begin, uint64_t end)
{
	put(packet, 64, begin);
	put(packet, 64, end);
	packet->bits += 4 * 64;
	return packet->bits - 4 * 64;
}

static void save(Packet *packet, size_t sizes_at, const char *path)
{
	size_t size = packet->bits;

	if (sizes_at) {
		packet->bits = sizes_at;
		put(packet, 64, size);
		put(packet, 64, size);
	}
	assert_true(g_file_set_contents(path, (char *)packet->bytes, size / 8, NULL));
}

static const kerf_ctf_type *integer(kerf_ctf_trace *trace, unsigned bits, unsigned align)
{
	return kerf_ctf_integer(trace, KERF_CTF_OPTIONS(integer, .bits = bits, .align = align));
}

static const kerf_ctf_type *one_word_header(kerf_ctf_trace *trace, const kerf_ctf_clock *clock)
{
	const kerf_ctf_type *time = kerf_ctf_timestamp(trace, clock, 42, 1);
	const kerf_ctf_type *tag = kerf_ctf_enum(
		trace, integer(trace, 2, 1), KERF_CTF_LABELS({ "probe", 0, 0 }, { "call", 1, 3 }));
	const kerf_ctf_type *probe = kerf_ctf_struct(
		trace, KERF_CTF_FIELDS({ "id", integer(trace, 20, 1) }, { "timestamp", time }));
	const kerf_ctf_type *call = kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "timestamp", time }));
	const kerf_ctf_type *rest = kerf_ctf_variant(
		trace, "id", KERF_CTF_FIELDS({ "probe", probe }, { "call", call }));

	return kerf_ctf_aligned_struct(trace, 64, KERF_CTF_FIELDS({ "id", tag }, { "v", rest }));
}

static void describe_one_word_events(kerf_ctf_trace *trace, const kerf_ctf_clock *clock)
{
	const kerf_ctf_type *u32 = integer(trace, 32, 32), *u64 = integer(trace, 64, 64);
	const kerf_ctf_type *time = kerf_ctf_timestamp(trace, clock, 64, 64);
	const kerf_ctf_type *context = kerf_ctf_struct(
		trace, KERF_CTF_FIELDS({ "timestamp_begin", time }, { "timestamp_end", time },
				       { "content_size", u64 }, { "packet_size", u64 },
				       { "packet_seq_num", u64 }, { "events_discarded", u64 },
				       { "pid", u32 }, { "tid", u32 }));
	kerf_ctf_stream_class *stream =
		kerf_ctf_stream_class_new_custom(trace, context, one_word_header(trace, clock));
	const struct kerf_ctf_field function = { "fn", integer(trace, 20, 1) };

	kerf_ctf_event_class_new(stream, "enter", &function, 1,
				 KERF_CTF_OPTIONS(event_class, .id = 1, .has_id = true));
	kerf_ctf_event_class_new(stream, "exit", &function, 1, NULL);
	kerf_ctf_event_class_new(stream, "value", KERF_CTF_FIELDS({ "v", u64 }),
				 KERF_CTF_OPTIONS(event_class, .id = 70000, .has_id = true));
	kerf_ctf_event_class_new(stream, "mark", NULL, 0,
				 KERF_CTF_OPTIONS(event_class, .id = 4, .has_id = true));
}

static void one_word_per_event(void **state G_GNUC_UNUSED)
{
	kerf_ctf_trace *trace = kerf_ctf_trace_new("trace", NULL);
	kerf_ctf_clock *clock =
		kerf_ctf_clock_new(trace, "tsc", KERF_CTF_OPTIONS(clock, .absolute = true));
	Packet packet = { 0 };

	describe_one_word_events(trace, clock);
	assert_int_equal(kerf_ctf_trace_write_metadata(trace), 0);
	assert_int_equal(kerf_ctf_clock_calibrate(clock, 2000000000, 1700000000, 1000), 0);

	put_header(&packet, trace, 0);
	size_t sizes_at = put_context(&packet, 0, 800);
	put(&packet, 32, 11);
	put(&packet, 32, 12);
	put(&packet, 64, 1 | 200 << 2 | UINT64_C(99999) << 44);
	put(&packet, 64, 4 << 2 | UINT64_C(400) << 22);
	put(&packet, 64, 70000 << 2 | UINT64_C(600) << 22);
	put(&packet, 64, UINT64_MAX);
	put(&packet, 64, 2 | 800 << 2 | UINT64_C(99999) << 44);
	save(&packet, sizes_at, "trace/stream");
	close_trace(trace);

	/* What a writer that was killed would leave behind. */
	assert_true(g_file_set_contents("trace/.metadata.tmp", "/* CTF", -1, NULL));
	assert_both_print("[1700000000.000000600]", "enter:", "pid = 11, tid = 12", "fn = 99999",
			  "[1700000000.000000700]", "mark:", "[1700000000.000000800]",
			  "value:", "v = 18446744073709551615", "[1700000000.000000900]",
			  "exit:", "fn = 99999");
}

static void describe_every_type(kerf_ctf_trace *trace)
{
	const kerf_ctf_type *u8 = kerf_ctf_unsigned(trace, 8), *text = kerf_ctf_string(trace);
	const kerf_ctf_type *tag =
		kerf_ctf_enum(trace, kerf_ctf_signed(trace, 8),
			      KERF_CTF_LABELS({ "number", -128, -1 }, { "word", 0, 5 }));
	const kerf_ctf_type *choice = kerf_ctf_variant(
		trace, "enum", KERF_CTF_FIELDS({ "number", u8 }, { "word", text }));
	const kerf_ctf_type *row = kerf_ctf_struct(
		trace,
		KERF_CTF_FIELDS({ "n", u8 }, { "cells", kerf_ctf_sequence(trace, u8, "n") }));
	const struct kerf_ctf_field fields[] = {
		{ "small", kerf_ctf_signed(trace, 3) },
		{ "1x", kerf_ctf_unsigned(trace, 13) },
		{ "hex",
		  kerf_ctf_integer(trace, KERF_CTF_OPTIONS(integer, .bits = 16, .base = 16,
							   .byte_order = KERF_CTF_BIG_ENDIAN)) },
		{ "single", kerf_ctf_float(trace, KERF_CTF_OPTIONS(float, .bits = 32)) },
		{ "double", kerf_ctf_float(trace, NULL) },
		{ "event", text },
		{ "_n", u8 },
		{ "rows", kerf_ctf_sequence(trace, row, "_n") },
		{ "grid", kerf_ctf_array(trace, kerf_ctf_array(trace, u8, 3), 2) },
		{ "enum", tag },
		{ "choice", choice },
	};
	kerf_ctf_stream_class *stream = kerf_ctf_stream_class_new(
		trace,
		KERF_CTF_OPTIONS(
			stream_class, .clock = kerf_ctf_clock_new(trace, "ns", NULL),
			.packet_fields = kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "cpu_id", u8 })),
			.event_context =
				kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "shared", u8 }))));
	const kerf_ctf_type *context = kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "own", u8 }));

	if (!kerf_ctf_event_class_new(stream, "all", fields, G_N_ELEMENTS(fields),
				      KERF_CTF_OPTIONS(event_class, .context = context)))
		fail_msg("%s", kerf_ctf_error());
}

static void check_every_type(enum kerf_ctf_byte_order order)
{
	kerf_ctf_trace *trace =
		kerf_ctf_trace_new("trace", KERF_CTF_OPTIONS(trace, .byte_order = order));
	Packet packet = { .big_endian = order == KERF_CTF_BIG_ENDIAN };

	describe_every_type(trace);
	put_header(&packet, trace, 0);
	size_t sizes_at = put_context(&packet, 5, 5);
	put(&packet, 8, 3);  /* cpu_id */
	put(&packet, 32, 0); /* id */
	put(&packet, 64, 5); /* timestamp */
	put(&packet, 8, 21); /* shared */
	put(&packet, 8, 22); /* own */
	put(&packet, 3, -4);
	put(&packet, 13, 8000);
	put(&packet, 8, 0x12);
	put(&packet, 8, 0x34);
	put(&packet, 32, 0x3fc00000);         /* 1.5 */
	put(&packet, 64, 0xc002000000000000); /* -2.25 */
	put_string(&packet, "héllo");
	put(&packet, 8, 1); /* _n */
	put(&packet, 8, 1); /* rows[0].n */
	put(&packet, 8, 9);
	for (int i = 1; i <= 6; i++)
		put(&packet, 8, i);
	put(&packet, 8, 2);
	put_string(&packet, "picked");
	save(&packet, sizes_at, "trace/stream");
	close_trace(trace);

	assert_both_print("0.000000005]", "all:", "cpu_id = 3", "shared = 21", "own = 22",
			  "small = -4, 1x = 8000, hex = 0x1234, single = 1.5, double = -2.25, ",
			  "event = \"héllo\", _n = 1, ",
			  "rows = [ [0] = { n = 1, cells = [ [0] = 9 ] } ]",
			  "grid = [ [0] = [ [0] = 1, [1] = 2, [2] = 3 ], [1] = [ [0] = 4, ",
			  " enum = ( \"word\" : container = 2 )", "choice = {", "\"picked\"");
}

static void every_type_little_endian(void **state G_GNUC_UNUSED)
{
	check_every_type(KERF_CTF_LITTLE_ENDIAN);
}

static void every_type_big_endian(void **state G_GNUC_UNUSED)
{
	check_every_type(KERF_CTF_BIG_ENDIAN);
}

static void no_clock_and_no_packet_context(void **state G_GNUC_UNUSED)
{
	kerf_ctf_trace *trace = kerf_ctf_trace_new("trace", NULL);
	kerf_ctf_stream_class *unused = kerf_ctf_stream_class_new(trace, NULL);
	kerf_ctf_stream_class *bare = kerf_ctf_stream_class_new(
		trace, KERF_CTF_OPTIONS(stream_class, .no_packet_context = true));
	Packet packet = { 0 };

	assert_int_equal(kerf_ctf_stream_class_get_id(unused), 0);
	kerf_ctf_event_class_new(bare, "tick",
				 KERF_CTF_FIELDS({ "n", kerf_ctf_unsigned(trace, 8) }), NULL);
	put_header(&packet, trace, kerf_ctf_stream_class_get_id(bare));
	put(&packet, 32, 0);
	put(&packet, 8, 42);
	save(&packet, 0, "trace/stream");
	close_trace(trace);
	assert_both_print("tick:", "n = 42");
}

#define AWKWARD "a\"; };\\ /* é\n7\t\0011"

static void properties_and_awkward_strings(void **state G_GNUC_UNUSED)
{
	static const uint8_t uuid[KERF_CTF_UUID_SIZE] = { 0xab, [15] = 0x01 };
	kerf_ctf_trace *trace = kerf_ctf_trace_new("trace", KERF_CTF_OPTIONS(trace, .uuid = uuid));
	kerf_ctf_clock *clock = kerf_ctf_clock_new(
		trace, "wall",
		KERF_CTF_OPTIONS(clock, .description = AWKWARD, .uuid = uuid, .frequency = 1000,
				 .precision = 10, .offset_seconds = -5, .offset_cycles = 250));
	kerf_ctf_stream_class *stream =
		kerf_ctf_stream_class_new(trace, KERF_CTF_OPTIONS(stream_class, .clock = clock));
	const kerf_ctf_type *state_type =
		kerf_ctf_enum(trace, kerf_ctf_unsigned(trace, 64),
			      KERF_CTF_LABELS({ AWKWARD, 1, (int64_t)UINT64_MAX }));
	Packet packet = { 0 };

	kerf_ctf_trace_set_env_integer(trace, "host", 1);
	kerf_ctf_trace_set_env_string(trace, "host", AWKWARD);
	kerf_ctf_trace_set_env_integer(trace, "lowest", INT64_MIN);
	kerf_ctf_event_class_new(
		stream, AWKWARD, KERF_CTF_FIELDS({ "state", state_type }),
		KERF_CTF_OPTIONS(event_class, .has_log_level = true, .log_level = 4));
	put_header(&packet, trace, 0);
	size_t sizes_at = put_context(&packet, 7000, 7000);
	put(&packet, 32, 0);
	put(&packet, 64, 7000);
	put(&packet, 64, UINT64_MAX);
	save(&packet, sizes_at, "trace/stream");
	close_trace(trace);

	assert_both_print("2.250000000]", AWKWARD ":", "container = 18446744073709551615");
	assert_prints("babeltrace2 trace -c sink.text.details", "Name: wall",
		      ("Description: " AWKWARD "\n"), "Frequency (Hz): 1000",
		      "Precision (cycles): 10", "Offset (s): -5", "Offset (cycles): 250",
		      "Origin is Unix epoch: No", "UUID: ab000000-0000-0000-0000-000000000001",
		      "Log level: Warning", AWKWARD, ("host: " AWKWARD "\n"),
		      "lowest: -9,223,372,036,854,775,808");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(one_word_per_event),
		scratch_test(every_type_little_endian),
		scratch_test(every_type_big_endian),
		scratch_test(no_clock_and_no_packet_context),
		scratch_test(properties_and_awkward_strings),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
