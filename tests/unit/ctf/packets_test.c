/* Which packets a stream writes, and when. */
#include "fixture.h"

static void flush_and_empty_packet(void **state G_GNUC_UNUSED)
{
	kerf_ctf_stream *idle = kerf_ctf_stream_new(stream_class, NULL);

	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 2));
	assert_ok(KERF_CTF_WRITE(stream, tick, 25, 255));
	assert_ok(kerf_ctf_stream_flush(stream));
	assert_events(TICK(10, 1) TICK(10, 2) TICK(25, 255));
	assert_fails(kerf_ctf_stream_flush(stream), "no event to flush");
	assert_packets("10-25:3 ");

	assert_fails(kerf_ctf_stream_set_packet_times(stream, 1, 123456), "goes back from 25 to 1");
	assert_ok(kerf_ctf_stream_set_packet_times(idle, 1, 123456));
	assert_ok(kerf_ctf_stream_flush(idle));
	assert_fails(kerf_ctf_stream_flush(idle), "no event to flush");
	finish();
	assert_events(TICK(10, 1) TICK(10, 2) TICK(25, 255));
	assert_int_equal(unlink("trace/stream_0_0"), 0);
	assert_packets("1-123,456:0 ");
	assert_events("");
}

static void interleaved_streams(void **state G_GNUC_UNUSED)
{
	static const uint8_t uuid[KERF_CTF_UUID_SIZE] = { 0x12, 0x34, [15] = 0xff };

	assert_true(start_trace(KERF_CTF_OPTIONS(clock, .uuid = uuid)));

	kerf_ctf_stream *streams[] = { stream, stream_with(.has_id = true, .id = 70),
				       kerf_ctf_stream_new(stream_class, NULL) };
	g_autoptr(GString) expected = g_string_new("");

	for (int i = 0; i < 60; i++) {
		assert_ok(KERF_CTF_WRITE(streams[i % 3], tick, i, i));
		if (i % 7 == 0)
			assert_ok(kerf_ctf_stream_flush(streams[i % 3]));
		g_string_append_printf(expected, "[%020d] tick: { n = %d }\n", i, i);
	}
	assert_int_equal(kerf_ctf_stream_get_id(streams[2]), 71);
	finish();
	assert_events(expected->str);
	assert_prints("babeltrace2 trace -c sink.text.details",
		      "UUID: 12340000-0000-0000-0000-0000000000ff", "Stream ID 70}", "n: 1\n");
}

static void no_packet_context(void **state G_GNUC_UNUSED)
{
	use_class(.clock = ns, .no_packet_context = true);
	stream = stream_with(.packet_bytes = 1);

	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	assert_ok(KERF_CTF_WRITE(stream, tick, 11, 2));
	assert_fails(KERF_CTF_WRITE(stream, new_event("odd", { "b", kerf_ctf_unsigned(trace, 3) }),
				    12, 1),
		     "must end on a whole byte");
	assert_fails(kerf_ctf_stream_add_discarded(stream, 1), "needs a packet context");
	assert_fails(kerf_ctf_stream_set_packet_times(stream, 1, 20), "and a packet context");
	assert_ok(kerf_ctf_stream_flush(stream));
	assert_fails(KERF_CTF_WRITE(stream, tick, 12, 3), "it holds one packet");
	assert_fails(kerf_ctf_stream_flush(stream), "it holds one packet");
	finish();
	assert_events(TICK(10, 1) TICK(11, 2));
}

static void no_clock(void **state G_GNUC_UNUSED)
{
	stream = use_class(.clock = NULL);
	assert_ok(KERF_CTF_WRITE(stream, tick, 50, 1));
	assert_ok(KERF_CTF_WRITE(stream, tick, 7, 2));
	assert_ok(kerf_ctf_stream_flush(stream));
	assert_ok(KERF_CTF_WRITE(stream, tick, KERF_CTF_NOW, 3));
	assert_fails(kerf_ctf_stream_set_packet_times(stream, 1, 2), "need a clock");
	finish();
	assert_events("tick: { n = 1 }\ntick: { n = 2 }\ntick: { n = 3 }\n");
}

static void full_packets_write_themselves(void **state G_GNUC_UNUSED)
{
	stream = stream_with(.packet_bytes = HEAD_BYTES + 3 * TICK_BYTES);
	for (int i = 10; i < 17; i++)
		assert_ok(KERF_CTF_WRITE(stream, tick, i, i));
	assert_packets("10-12:3 13-15:3 ");

	/* A class that the metadata on disk does not have yet. */
	kerf_ctf_event_class *late = new_event("late", { "m", u8 });

	for (int i = 17; i < 20; i++)
		assert_ok(KERF_CTF_WRITE(stream, late, i, i));
	assert_packets("10-12:3 13-15:3 16-18:3 ");
	assert_both_print("n = 16", "late:", "m = 17", "m = 18");
}

static void event_bigger_than_a_packet(void **state G_GNUC_UNUSED)
{
	kerf_ctf_event_class *note = new_event("note", { "text", kerf_ctf_string(trace) });
	g_autofree char *text = g_strnfill(100000, 'x');
	g_autofree char *quoted = g_strdup_printf("\"%s\"", text);

	stream = stream_with(.packet_bytes = 200);
	assert_ok(KERF_CTF_WRITE(stream, tick, 1, 1));
	assert_ok(KERF_CTF_WRITE(stream, note, 2, text));
	assert_ok(KERF_CTF_WRITE(stream, note, 3, "short"));
	assert_ok(KERF_CTF_WRITE(stream, tick, 4, 4));
	finish();
	assert_packets("1-1:1 2-2:1 3-4:2 ");
	assert_both_print("n = 1", quoted, "\"short\"", "n = 4");
}

static void times_cover_several_packets(void **state G_GNUC_UNUSED)
{
	stream = stream_with(.packet_bytes = HEAD_BYTES + 2 * TICK_BYTES);
	assert_ok(kerf_ctf_stream_set_packet_times(stream, 5, 30));
	assert_fails(KERF_CTF_WRITE(stream, tick, 4, 0), "outside the packet's times, 5 to 30");
	for (int i = 10; i < 13; i++)
		assert_ok(KERF_CTF_WRITE(stream, tick, i, i));
	assert_fails(KERF_CTF_WRITE(stream, tick, 31, 0), "outside the packet's times");
	assert_ok(kerf_ctf_stream_flush(stream));
	assert_fails(KERF_CTF_WRITE(stream, tick, 29, 0), "goes back from 30 to 29");

	/* Set afterwards, when a part has been written already. */
	for (int i = 40; i < 43; i++)
		assert_ok(KERF_CTF_WRITE(stream, tick, i, i));
	assert_fails(kerf_ctf_stream_set_packet_times(stream, 41, 50), "events, from 40 to 42");
	assert_fails(kerf_ctf_stream_set_packet_times(stream, 35, 41), "events, from 40 to 42");
	assert_fails(kerf_ctf_stream_set_packet_times(stream, 51, 50), "cannot begin at 51");
	assert_fails(kerf_ctf_stream_set_packet_times(stream, 35, UINT64_MAX), "too late");
	assert_ok(kerf_ctf_stream_set_packet_times(stream, 35, 50));
	finish();
	assert_packets("5-11:2 11-30:1 40-41:2 41-50:1 ");
}

static void discarded_events(void **state G_GNUC_UNUSED)
{
	assert_ok(kerf_ctf_stream_add_discarded(stream, 3));
	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	assert_ok(kerf_ctf_stream_flush(stream));
	assert_ok(KERF_CTF_WRITE(stream, tick, 20, 2));
	assert_ok(kerf_ctf_stream_flush(stream));
	assert_ok(kerf_ctf_stream_add_discarded(stream, 4));
	assert_ok(kerf_ctf_stream_add_discarded(stream, 5));
	assert_fails(kerf_ctf_stream_add_discarded(stream, UINT64_MAX), "overflows");
	assert_int_equal(kerf_ctf_stream_get_discarded(stream), 12);
	finish();
	assert_packets("10-10:0 lost:3 10-10:1 20-20:1 lost:9 20-20:0 ");
	assert_events(TICK(10, 1) TICK(20, 2));
}

static void packet_fields(void **state G_GNUC_UNUSED)
{
	const kerf_ctf_type *fields = kerf_ctf_struct(
		trace, KERF_CTF_FIELDS({ "cpu_id", u8 }, { "owner", kerf_ctf_string(trace) }));

	assert_fails(kerf_ctf_stream_set_packet_fields(stream, KERF_CTF_VALUES(1)),
		     "its class has no packet fields");
	stream = use_class(.clock = ns, .packet_fields = fields);
	assert_fails(KERF_CTF_WRITE(stream, tick, 1, 1), "packet fields are unset");
	assert_ok(kerf_ctf_stream_set_packet_fields(stream, KERF_CTF_VALUES(3, "a")));
	assert_ok(KERF_CTF_WRITE(stream, tick, 1, 1));
	assert_ok(kerf_ctf_stream_set_packet_fields(stream, KERF_CTF_VALUES(3, "a")));
	assert_fails(kerf_ctf_stream_set_packet_fields(stream, KERF_CTF_VALUES(4, 5)),
		     "stream \"stream_1_0\", field \"owner\": it takes a string");
	assert_ok(KERF_CTF_WRITE(stream, tick, 2, 2));
	assert_ok(kerf_ctf_stream_set_packet_fields(stream, KERF_CTF_VALUES(4, "a")));
	assert_ok(KERF_CTF_WRITE(stream, tick, 3, 3));
	assert_ok(kerf_ctf_stream_set_packet_fields(stream, KERF_CTF_VALUES(4, "longer")));
	assert_ok(kerf_ctf_stream_flush(stream));
	assert_ok(KERF_CTF_WRITE(stream, tick, 4, 4));
	finish();
	assert_packets("1-2:2 3-3:1 4-4:1 ");
	assert_both_print("cpu_id = 3, owner = \"a\" }, { n = 2",
			  "cpu_id = 4, owner = \"a\" }, { n = 3",
			  "cpu_id = 4, owner = \"longer\" }, { n = 4");
}

static void properties_read_back(void **state G_GNUC_UNUSED)
{
	static const uint8_t uuid[KERF_CTF_UUID_SIZE] = { 0xab, [15] = 0x01 };

	assert_true(start_trace(KERF_CTF_OPTIONS(
		clock, .description = "On the wall", .uuid = uuid, .frequency = 100,
		.precision = 10, .offset_seconds = 7, .offset_cycles = 25, .absolute = true)));

	kerf_ctf_clock *clock = ns;
	const struct kerf_ctf_clock_options *got = kerf_ctf_clock_get_options(clock);
	int64_t number = 0;

	assert_string_equal(got->description, "On the wall");
	assert_memory_equal(got->uuid, uuid, sizeof(uuid));
	assert_true(got->frequency == 100 && got->precision == 10 && got->absolute);
	assert_true(got->offset_seconds == 7 && got->offset_cycles == 25);
	assert_ok(kerf_ctf_clock_set_time(clock, 150));
	assert_fails(kerf_ctf_clock_set_time(clock, 149), "cannot go back from 150 to 149");
	assert_fails(kerf_ctf_clock_set_time(clock, UINT64_C(1) << 60), "too late for readers");
	assert_int_equal(kerf_ctf_clock_get_time(clock), 150);

	assert_ok(kerf_ctf_trace_set_env_string(trace, "host", "alpha"));
	assert_ok(kerf_ctf_trace_set_env_integer(trace, "rack", -4));
	assert_string_equal(kerf_ctf_trace_get_env_string(trace, "host"), "alpha");
	assert_ok(kerf_ctf_trace_get_env_integer(trace, "rack", &number));
	assert_int_equal(number, -4);
	assert_refused(kerf_ctf_trace_get_env_string(trace, "rack"), "no string named \"rack\"");
	assert_fails(kerf_ctf_trace_get_env_integer(trace, "row", &number), "no integer named");

	assert_string_equal(kerf_ctf_event_class_get_name(tick), "tick");
	assert_ok(KERF_CTF_WRITE(stream, tick, KERF_CTF_NOW, 1));
	finish();
	assert_both_print("8.750000000]", "n = 1");
	assert_prints("babeltrace2 trace -c sink.text.details", "Name: ns",
		      "Description: On the wall", "Frequency (Hz): 100", "Precision (cycles): 10",
		      "Offset (s): 7", "Offset (cycles): 25", "Origin is Unix epoch: Yes",
		      "UUID: ab000000-0000-0000-0000-000000000001", "host: alpha", "rack: -4");
}

/* Babeltrace 1.5 opens no such trace. */
static void several_clocks(void **state G_GNUC_UNUSED)
{
	assert_true(start_trace(KERF_CTF_OPTIONS(clock, .absolute = true)));
	assert_ok(KERF_CTF_WRITE(stream, tick, 2500000000, 1));
	stream = use_class(.clock = kerf_ctf_clock_new(
				   trace, "ms",
				   KERF_CTF_OPTIONS(clock, .frequency = 1000, .absolute = true)));
	assert_ok(KERF_CTF_WRITE(stream, tick, 2000, 2));
	finish();
	assert_prints("babeltrace2 --clock-seconds trace", "[2.000000000]", "n = 2",
		      "[2.500000000]", "n = 1");
}

static void latest_time(void **state G_GNUC_UNUSED)
{
	assert_ok(KERF_CTF_WRITE(stream, tick, 1, 1));
	assert_fails(KERF_CTF_WRITE(stream, tick, INT64_MAX, 0), "ends at 9223372035000000000");
	assert_ok(KERF_CTF_WRITE(stream, tick, 9223372035000000000, 2));
	finish();
	assert_both_print("[9223372035.000000000]", "n = 2");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		trace_test(flush_and_empty_packet),
		trace_test(interleaved_streams),
		trace_test(no_packet_context),
		trace_test(no_clock),
		trace_test(full_packets_write_themselves),
		trace_test(event_bigger_than_a_packet),
		trace_test(times_cover_several_packets),
		trace_test(discarded_events),
		trace_test(packet_fields),
		trace_test(properties_read_back),
		trace_test(several_clocks),
		trace_test(latest_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
