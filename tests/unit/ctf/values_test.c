/* Which values an event takes. Each refusal follows a good event, so that a plan is tried first. */
#include <errno.h>
#include <inttypes.h>
#include <math.h>

#include "fixture.h"

static void refused_events_leave_nothing(void **state G_GNUC_UNUSED)
{
	const struct kerf_ctf_value unset = { 0 };
	kerf_ctf_event_class *foreign = kerf_ctf_event_class_new(
		kerf_ctf_stream_class_new(trace, NULL), "e", NULL, 0, NULL);

	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	assert_fails(KERF_CTF_WRITE(stream, tick, 9, 1), "time goes back from 10 to 9");
	assert_fails(KERF_CTF_WRITE(stream, tick, 50, 300),
		     "event \"tick\", field \"n\": 300 does not fit in 8 unsigned bits");
	assert_int_equal(errno, EINVAL);
	assert_fails(KERF_CTF_WRITE(stream, tick, 50, -1), "-1 does not fit");
	assert_fails(KERF_CTF_WRITE(stream, tick, 50), "it has no value; only 0 were given");
	assert_fails(KERF_CTF_WRITE(stream, tick, 50, 1, 2),
		     "2 values were given, but its fields take 1");
	assert_fails(KERF_CTF_WRITE(stream, tick, 50, unset), "an integer, but values[0] is unset");
	assert_fails(KERF_CTF_WRITE(stream, tick, 50, 0.0), "is a float");
	assert_fails(KERF_CTF_WRITE(stream, tick, 50, "1"), "is a string");
	assert_fails(KERF_CTF_WRITE(stream, tick, 50, kerf_ctf_bytes("1", 1)), "is bytes");
	assert_fails(KERF_CTF_WRITE(stream, foreign, 50), "belongs to another stream class");
	assert_fails(KERF_CTF_WRITE(stream, new_event("e", { "a-b", u8 }), 50, 1),
		     "bad field name");
	assert_fails(KERF_CTF_WRITE(stream_with(.name = ""), tick, 50, 1), "bad stream name");
	assert_ok(KERF_CTF_WRITE(stream, tick, 11, 2));
	finish();
	assert_events(TICK(10, 1) TICK(11, 2));
}

static void integer_limits(void **state G_GNUC_UNUSED)
{
	kerf_ctf_event_class *e = new_event("e", { "a", kerf_ctf_signed(trace, 8) },
					    { "b", kerf_ctf_signed(trace, 64) },
					    { "c", kerf_ctf_unsigned(trace, 64) });

	assert_ok(KERF_CTF_WRITE(stream, e, 1, -128, INT64_MIN, 0));
	assert_ok(KERF_CTF_WRITE(stream, e, 1, 127u, INT64_MAX, UINT64_MAX));
	assert_fails(KERF_CTF_WRITE(stream, e, 1, -129, 0, 0), "-129 does not fit in 8 signed");
	assert_fails(KERF_CTF_WRITE(stream, e, 1, 128, 0, 0), "128 does not fit");
	assert_fails(KERF_CTF_WRITE(stream, e, 1, 0, UINT64_MAX, 0),
		     "18446744073709551615 does not");
	assert_fails(KERF_CTF_WRITE(stream, e, 1, 0, 0, INT64_MIN),
		     "-9223372036854775808 does not");
	finish();
	assert_both_print("a = -128, b = -9223372036854775808, c = 0",
			  "a = 127, b = 9223372036854775807, c = 18446744073709551615");
}

static void every_integer_size(void **state G_GNUC_UNUSED)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

	for (unsigned bits = 1; bits <= 64; bits++) {
		kerf_ctf_event_class *e = new_event("e", { "s", kerf_ctf_signed(trace, bits) },
						    { "u", kerf_ctf_unsigned(trace, bits) });
		int64_t least = INT64_MIN >> (64 - bits);
		uint64_t most = UINT64_MAX >> (64 - bits);
		g_autofree char *text =
			g_strdup_printf("s = %" PRId64 ", u = %" PRIu64 " }", least, most);

		assert_ok(KERF_CTF_WRITE(stream, e, 1, least, most));
		g_strv_builder_add(builder, text);
	}
	finish();

	g_auto(GStrv) expected = g_strv_builder_end(builder);
	g_autofree char *new = run("babeltrace2 trace"), *old = run("babeltrace trace");

	assert_contains_in_order(new, (const char *const *)expected);
	assert_contains_in_order(old, (const char *const *)expected);
}

static void floats_and_strings(void **state G_GNUC_UNUSED)
{
	kerf_ctf_event_class *e =
		new_event("e", { "f", kerf_ctf_float(trace, KERF_CTF_OPTIONS(float, .bits = 32)) },
			  { "s", kerf_ctf_string(trace) });

	assert_ok(KERF_CTF_WRITE(stream, e, 1, 1.5f, ""));
	assert_ok(KERF_CTF_WRITE(stream, e, 1, -INFINITY, "x"));
	assert_fails(KERF_CTF_WRITE(stream, e, 1, 1e39, ""),
		     "1e+39 does not fit in a 32-bit float");
	assert_fails(KERF_CTF_WRITE(stream, e, 1, 1, ""), "a float, but values[0] is an integer");
	assert_fails(KERF_CTF_WRITE(stream, e, 1, 1.0, 2), "a string, but values[1] is an integer");
	assert_fails(KERF_CTF_WRITE(stream, e, 1, 1.0, kerf_ctf_s(NULL)), "its string is NULL");
	assert_ok(KERF_CTF_WRITE(stream, e, 1, 2.0, ""));
	finish();
	assert_both_print("f = 1.5, s = \"\"", "f = -inf, s = \"x\"");
	/* Babeltrace 2.0.4 may print an earlier event's text for this one. */
	assert_prints("babeltrace trace", "f = 2, s = \"\"");
}

static void byte_arrays(void **state G_GNUC_UNUSED)
{
	kerf_ctf_event_class *e =
		new_event("e", { "n", u8 }, { "list", kerf_ctf_sequence(trace, u8, "n") },
			  { "pair", kerf_ctf_array(trace, u8, 2) });
	const struct kerf_ctf_value pair = kerf_ctf_bytes("\1\2", 2);

	assert_ok(KERF_CTF_WRITE(stream, e, 1, 1, kerf_ctf_bytes("\xff", 1), 3, 4));
	assert_ok(KERF_CTF_WRITE(stream, e, 1, 0, kerf_ctf_bytes(NULL, 0), pair));
	assert_ok(KERF_CTF_WRITE(stream, e, 1, 0, pair));
	assert_fails(KERF_CTF_WRITE(stream, e, 1, 3, pair, pair), "it takes 3 bytes, not 2");
	assert_fails(KERF_CTF_WRITE(stream, e, 1, 0, kerf_ctf_bytes(NULL, 2)), "bytes are NULL");
	finish();
	assert_both_print("list = [ [0] = 255 ], pair = [ [0] = 3, [1] = 4 ]",
			  "list = [ ], pair = [ [0] = 1, [1] = 2 ]",
			  "list = [ ], pair = [ [0] = 1, [1] = 2 ]");
}

static void what_readers_could_not_decode(void **state G_GNUC_UNUSED)
{
	kerf_ctf_event_class *choice = new_event(
		"choice", { "t", kerf_ctf_enum(trace, u8, KERF_CTF_LABELS({ "a", 1, 2 })) },
		{ "v", kerf_ctf_variant(trace, "t", KERF_CTF_FIELDS({ "a", u8 })) });
	const kerf_ctf_type *little = kerf_ctf_integer(
		trace, KERF_CTF_OPTIONS(integer, .bits = 4, .byte_order = KERF_CTF_LITTLE_ENDIAN));
	const kerf_ctf_type *big = kerf_ctf_integer(
		trace, KERF_CTF_OPTIONS(integer, .bits = 4, .byte_order = KERF_CTF_BIG_ENDIAN));

	assert_fails(KERF_CTF_WRITE(stream, choice, 1, 0, 0), "its tag \"t\" has no label");
	assert_fails(KERF_CTF_WRITE(stream, choice, 1, 3, 0), "its tag \"t\" has no label");
	assert_fails(KERF_CTF_WRITE(stream, new_event("e", { "a", little }, { "b", big }), 1, 1, 2),
		     "field \"b\": the byte order changes within a byte");
	assert_ok(KERF_CTF_WRITE(
		stream,
		new_event("e", { "a", little }, { "b", little }, { "c", big }, { "d", big }), 1, 1,
		2, 3, 4));
	finish();
	assert_both_print("a = 1, b = 2, c = 3, d = 4");
}

static void the_macro_takes_sixteen_values_once_each(void **state G_GNUC_UNUSED)
{
	kerf_ctf_event_class *e = new_event("e", { "a", kerf_ctf_array(trace, u8, 16) });
	int calls = 0;

	assert_ok(KERF_CTF_WRITE(stream, e, 1, calls++, true, (char)2, (short)3, 4L, 5LL, 6u, 7UL,
				 8ULL, (uint8_t)9, 10, 11, 12, 13, 14, 15));
	assert_int_equal(calls, 1);
	finish();
	assert_both_print("[0] = 0, [1] = 1, [2] = 2, [3] = 3, [4] = 4, [5] = 5, [6] = 6, [7] = 7, "
			  "[8] = 8, [9] = 9, [10] = 10, [11] = 11, [12] = 12, [13] = 13, "
			  "[14] = 14, [15] = 15 ]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		trace_test(refused_events_leave_nothing),
		trace_test(integer_limits),
		trace_test(every_integer_size),
		trace_test(floats_and_strings),
		trace_test(byte_arrays),
		trace_test(what_readers_could_not_decode),
		trace_test(the_macro_takes_sixteen_values_once_each),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
