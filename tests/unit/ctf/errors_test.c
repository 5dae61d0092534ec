#include "ctf/layout.h"
#include "readers.h"

static kerf_ctf_trace *trace;
static kerf_ctf_stream_class *stream;
static const kerf_ctf_type *u8;

static int set_up(void **state)
{
	if (scratch_enter(state) != 0)
		return -1;
	trace = kerf_ctf_trace_new("trace", NULL);
	stream = kerf_ctf_stream_class_new(trace, NULL);
	u8 = kerf_ctf_unsigned(trace, 8);
	return u8 ? 0 : -1;
}

static int tear_down(void **state)
{
	kerf_ctf_trace_free(trace);
	return scratch_leave(state);
}

#define event(...) kerf_ctf_event_class_new(stream, "e", KERF_CTF_FIELDS(__VA_ARGS__), NULL)
#define event_with(...)                                                                            \
	kerf_ctf_event_class_new(stream, "e", NULL, 0, KERF_CTF_OPTIONS(event_class, __VA_ARGS__))
#define stream_with(...)                                                                           \
	kerf_ctf_stream_class_new(trace, KERF_CTF_OPTIONS(stream_class, __VA_ARGS__))

static void bad_types(void **state G_GNUC_UNUSED)
{
	const kerf_ctf_type *nested = u8;

	assert_refused(kerf_ctf_unsigned(trace, 0), "1 to 64 bits");
	assert_refused(kerf_ctf_signed(trace, 65), "1 to 64 bits");
	assert_refused(kerf_ctf_integer(trace, KERF_CTF_OPTIONS(integer, .base = 3)), "base");
	assert_refused(kerf_ctf_integer(trace, KERF_CTF_OPTIONS(integer, .align = 3)),
		       "power of two");
	assert_refused(kerf_ctf_float(trace, KERF_CTF_OPTIONS(float, .bits = 16)), "32 or 64");
	assert_refused(kerf_ctf_float(trace, KERF_CTF_OPTIONS(float, .byte_order = 3)),
		       "byte order");
	assert_refused(kerf_ctf_enum(trace, u8, NULL, 0), "at least one label");
	assert_refused(kerf_ctf_enum(trace, u8, KERF_CTF_LABELS({ "", 0, 0 })), "needs a name");
	assert_refused(kerf_ctf_enum(trace, u8, KERF_CTF_LABELS({ "a", 0, 256 })), "does not fit");
	assert_refused(kerf_ctf_enum(trace, u8, KERF_CTF_LABELS({ "a", 2, 1 })), "ends before");
	for (int i = 0; i < 100; i++)
		nested = kerf_ctf_array(trace, nested, 1);
	assert_refused(nested, "nested more than");
}

static void bad_names(void **state G_GNUC_UNUSED)
{
	assert_refused(event({ "a-b", u8 }), "bad field name \"a-b\"");
	assert_refused(event({ "", u8 }), "needs a name");
	assert_refused(event({ "a", u8 }, { "a", u8 }), "two fields");
	assert_refused(kerf_ctf_variant(trace, "t", KERF_CTF_FIELDS({ "event", u8 })),
		       "bad choice");
	assert_refused(kerf_ctf_event_class_new(stream, NULL, NULL, 0, NULL), "needs a name");
	assert_refused(kerf_ctf_clock_new(trace, "clock", NULL), "keyword");
	assert_fails(kerf_ctf_trace_set_env_integer(trace, "a b", 1), "bad environment entry name");
	assert_fails(kerf_ctf_trace_set_env_string(trace, "a", NULL), "NULL");
}

static void bad_references(void **state G_GNUC_UNUSED)
{
	const kerf_ctf_type *list = kerf_ctf_sequence(trace, u8, "n");
	const kerf_ctf_type *choice =
		kerf_ctf_variant(trace, "t", KERF_CTF_FIELDS({ "a", u8 }, { "b", u8 }));
	const kerf_ctf_type *only_a = kerf_ctf_enum(trace, u8, KERF_CTF_LABELS({ "a", 0, 0 }));
	const kerf_ctf_type *only_c = kerf_ctf_enum(trace, u8, KERF_CTF_LABELS({ "c", 0, 0 }));
	const kerf_ctf_type *overlap =
		kerf_ctf_enum(trace, u8, KERF_CTF_LABELS({ "a", 0, 1 }, { "b", 1, 2 }));

	assert_refused(event({ "list", list }, { "n", u8 }), "earlier unsigned integer");
	assert_refused(event({ "n", kerf_ctf_signed(trace, 8) }, { "list", list }), "unsigned");
	assert_refused(event({ "t", u8 }, { "v", choice }), "earlier enum");
	assert_refused(event({ "t", only_a }, { "v", choice }), "no label for the choice \"b\"");
	assert_refused(event({ "t", only_c }, { "v", choice }), "no choice for the label \"c\"");
	assert_refused(event({ "t", overlap }, { "v", choice }), "overlap");
	assert_refused(kerf_ctf_array(trace, choice, 2), "put it in a struct with its field \"t\"");
	assert_refused(kerf_ctf_variant(trace, "t", KERF_CTF_FIELDS({ "a", list })), "cannot be");
	const kerf_ctf_type *row =
		kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "n", u8 }, { "list", list }));
	const kerf_ctf_type *table =
		kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "rows", kerf_ctf_array(trace, row, 2) }));

	assert_refused(event_with(.context = table), "its own context cannot hold a sequence");
	/* None of those took an id. */
	assert_int_equal(kerf_ctf_event_class_get_id(event({ "n", u8 }, { "list", list })), 0);
}

static void bad_classes(void **state G_GNUC_UNUSED)
{
	const kerf_ctf_type *size = kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "packet_size", u8 }));
	const kerf_ctf_type *time =
		kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "timestamp_end", u8 }));
	const kerf_ctf_type *times =
		kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "all", kerf_ctf_array(trace, time, 2) }));

	assert_refused(stream_with(.event_context = u8), "must be a struct");
	assert_refused(stream_with(.packet_fields = size), "CTF's own");
	assert_refused(stream_with(.packet_fields = times), "\"timestamp_end\" is CTF's own");
	assert_refused(stream_with(.packet_fields = size, .no_packet_context = true),
		       "need a packet context");
	assert_refused(event_with(.has_log_level = true, .log_level = 15), "log level");
	assert_non_null(event_with(.has_id = true, .id = UINT32_MAX));
	assert_refused(event_with(.has_id = true, .id = UINT32_MAX), "is taken");
	assert_refused(event_with(.has_id = false), "no id is left");
}

static void clocks(void **state G_GNUC_UNUSED)
{
	kerf_ctf_clock *clock = kerf_ctf_clock_new(trace, "c", NULL);

	assert_refused(kerf_ctf_clock_new(trace, "c", NULL), "two clocks");
	assert_fails(kerf_ctf_clock_calibrate(clock, 0, 0, 0), "0 Hz");
	assert_fails(kerf_ctf_clock_calibrate(clock, 1, 0, UINT64_MAX), "292 years");
	assert_string_equal(kerf_ctf_clock_get_name(clock), "c");
	assert_int_equal(kerf_ctf_clock_get_options(clock)->frequency, 1000000000);
}

static void traces_are_separate(void **state G_GNUC_UNUSED)
{
	kerf_ctf_trace *other = kerf_ctf_trace_new("other", NULL);

	assert_memory_not_equal(kerf_ctf_trace_get_uuid(trace), kerf_ctf_trace_get_uuid(other),
				KERF_CTF_UUID_SIZE);
	assert_refused(kerf_ctf_array(other, u8, 1), "a type belongs to another trace");
	assert_refused(stream_with(.clock = kerf_ctf_clock_new(other, "c", NULL)),
		       "clock \"c\" belongs to another trace");
	kerf_ctf_trace_free(other);
}

static void first_failure_is_kept(void **state G_GNUC_UNUSED)
{
	kerf_ctf_trace *missing = kerf_ctf_trace_new("no/such/dir", NULL);

	assert_refused(kerf_ctf_event_class_new(kerf_ctf_stream_class_new(missing, NULL), "e",
						KERF_CTF_FIELDS({ "s", kerf_ctf_string(missing) }),
						NULL),
		       "cannot create no/such/dir: No such file");
	assert_fails(kerf_ctf_trace_close(missing), "cannot create");
	assert_refused(event({ "x", kerf_ctf_array(trace, kerf_ctf_signed(trace, 99), 2) }),
		       "not 99");
	assert_refused(kerf_ctf_trace_new("/dev/null", NULL), "cannot open /dev/null");
}

static void options_of_other_versions(void **state G_GNUC_UNUSED)
{
	struct {
		struct kerf_ctf_integer_options known;
		uint64_t added;
	} newer = { .known.size = sizeof(newer) };
	const struct kerf_ctf_integer_options unsized = { .bits = 8 };
	const struct kerf_ctf_integer_options older = { .size = sizeof(size_t), .bits = 99 };

	assert_non_null(kerf_ctf_integer(trace, &older));
	assert_non_null(kerf_ctf_integer(trace, &newer.known));
	newer.added = 1;
	assert_refused(kerf_ctf_integer(trace, &newer.known), "newer libkerf-ctf");
	assert_refused(kerf_ctf_integer(trace, &unsized), "size is unset");
}

static void failed_write_keeps_old_metadata(void **state G_GNUC_UNUSED)
{
	assert_int_equal(kerf_ctf_trace_write_metadata(trace), 0);
	g_autofree char *before = scratch_read("trace/metadata");

	event({ "x", u8 });
	scratch_limit_file_size(100);
	int result = kerf_ctf_trace_write_metadata(trace);
	scratch_limit_file_size(RLIM_INFINITY);

	assert_fails(result, "cannot write trace/metadata: File too large");
	assert_owned_equal(scratch_read("trace/metadata"), before);
	assert_int_equal(scratch_count_files("trace"), 1);
}

#define trace_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		trace_test(bad_types),
		trace_test(bad_names),
		trace_test(bad_references),
		trace_test(bad_classes),
		trace_test(clocks),
		trace_test(traces_are_separate),
		trace_test(first_failure_is_kept),
		trace_test(options_of_other_versions),
		trace_test(failed_write_keeps_old_metadata),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
