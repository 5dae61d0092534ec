/* A trace's directory and its streams' files, and what a failing disk does to them. */
#include <errno.h>
#include <sys/stat.h>

#include "ctf/layout.h"
#include "fixture.h"

static void stream_names_and_ids(void **state G_GNUC_UNUSED)
{
	static const char *const bad[] = { "", ".hidden", "..", "a/b", "metadata" };
	static const char *const good[] = { "index", "stream_0_9", "é \"x\"\n" };

	for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
		assert_refused(stream_with(.name = bad[i]), "bad stream name");
	for (size_t i = 0; i < G_N_ELEMENTS(good); i++)
		assert_ok(KERF_CTF_WRITE(stream_with(.name = good[i]), tick, 10 + i, i));
	assert_refused(stream_with(.name = "index"), "cannot create trace/index: File exists");
	assert_int_equal(errno, EEXIST);
	assert_string_equal(kerf_ctf_stream_get_name(stream_with(.has_id = true, .id = 9)),
			    "stream_0_9_1");
	assert_ok(kerf_ctf_stream_close(stream));
	assert_refused(stream_with(.has_id = true, .id = 0), "stream id 0 is taken");
	assert_refused(stream_with(.has_id = true, .id = UINT64_MAX), "not below 2^63");
	assert_non_null(stream_with(.has_id = true, .id = 8));
	finish();
	assert_events(TICK(10, 0) TICK(11, 1) TICK(12, 2));
	assert_int_equal(scratch_count_files("trace"), 1 + G_N_ELEMENTS(good));
}

static void more_streams_than_descriptors(void **state G_GNUC_UNUSED)
{
	struct rlimit old, low;
	int failures = 0;

	getrlimit(RLIMIT_NOFILE, &old);
	low = (struct rlimit){ 32, old.rlim_max };
	setrlimit(RLIMIT_NOFILE, &low);
	for (int i = 0; i < 200; i++) {
		stream = kerf_ctf_stream_new(stream_class, NULL);
		failures += KERF_CTF_WRITE(stream, tick, i, i) || kerf_ctf_stream_flush(stream);
	}
	setrlimit(RLIMIT_NOFILE, &old);
	assert_int_equal(failures, 0);

	g_autofree char *output = run("babeltrace2 trace");

	assert_int_equal(count_lines(output), 200);
}

static void short_write_leaves_whole_packets(void **state G_GNUC_UNUSED)
{
	stream = stream_with(.name = "s", .packet_bytes = HEAD_BYTES + TICK_BYTES);
	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	errno = EDOM;
	assert_ok(KERF_CTF_WRITE(stream, tick, 11, 2));
	assert_int_equal(errno, EDOM);

	scratch_limit_file_size(HEAD_BYTES + TICK_BYTES + 50);
	int written = KERF_CTF_WRITE(stream, tick, 12, 3);
	int flushed = kerf_ctf_stream_flush(stream);
	int cause = errno;
	scratch_limit_file_size(RLIM_INFINITY);

	assert_int_equal(written, -1);
	assert_fails(flushed, "cannot write trace/s: File too large");
	assert_int_equal(cause, EFBIG);
	assert_events(TICK(10, 1));
	assert_ok(KERF_CTF_WRITE(stream, tick, 13, 4));
	finish();
	assert_events(TICK(10, 1) TICK(11, 2) TICK(13, 4));
}

static void no_packet_without_its_metadata(void **state G_GNUC_UNUSED)
{
	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	assert_ok(kerf_ctf_stream_flush(stream));
	assert_ok(KERF_CTF_WRITE(stream, new_event("late", { "m", u8 }), 11, 2));

	scratch_limit_file_size(500);
	int flushed = kerf_ctf_stream_flush(stream);
	scratch_limit_file_size(RLIM_INFINITY);

	assert_fails(flushed, "cannot write trace/metadata");
	assert_events(TICK(10, 1));
}

static void closing_goes_on_after_a_failure(void **state G_GNUC_UNUSED)
{
	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	assert_ok(KERF_CTF_WRITE(stream_with(.name = "gone"), tick, 11, 2));
	assert_int_equal(unlink("trace/gone"), 0);
	assert_fails(kerf_ctf_trace_close(g_steal_pointer(&trace)), "cannot write trace/gone");
	assert_int_equal(errno, ENOENT);
	assert_events(TICK(10, 1));
}

static void freeing_keeps_what_was_flushed(void **state G_GNUC_UNUSED)
{
	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	assert_ok(kerf_ctf_stream_flush(stream));
	assert_ok(KERF_CTF_WRITE(stream, tick, 11, 2));
	kerf_ctf_trace_free(g_steal_pointer(&trace));
	assert_events(TICK(10, 1));
}

static void a_used_directory(void **state G_GNUC_UNUSED)
{
	const struct kerf_ctf_trace_options *replace =
		KERF_CTF_OPTIONS(trace, .replace = true, .byte_order = KERF_CTF_BIG_ENDIAN);

	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	finish();
	assert_refused(kerf_ctf_trace_new("trace", NULL), "trace already holds a trace");
	assert_true(g_file_set_contents("trace/notes", "mine", -1, NULL));
	assert_refused(kerf_ctf_trace_new("trace", replace), "trace holds \"notes\"");
	assert_int_equal(rename("trace/notes", "trace/.notes"), 0);
	assert_events(TICK(10, 1));

	trace = kerf_ctf_trace_new("trace", replace);
	assert_non_null(trace);
	assert_int_equal(kerf_ctf_trace_get_byte_order(trace), KERF_CTF_BIG_ENDIAN);
	assert_int_equal(scratch_count_files("trace"), 1);
	assert_owned_equal(scratch_read("trace/.notes"), "mine");
}

static void a_trace_that_cannot_be_replaced(void **state G_GNUC_UNUSED)
{
	bool is_root = geteuid() == 0;

	finish();
	assert_int_equal(chmod(".", 0755) | chmod("trace", 0555) | chmod("trace/metadata", 0444),
			 0);
	assert_true(!is_root || seteuid(65534) == 0);
	trace = kerf_ctf_trace_new("trace", KERF_CTF_OPTIONS(trace, .replace = true));
	assert_true(!is_root || seteuid(0) == 0);
	assert_int_equal(chmod("trace", 0755), 0);
	assert_refused(trace, "cannot remove trace/metadata: Permission denied");
}

static void custom_layouts_have_no_streams(void **state G_GNUC_UNUSED)
{
	const kerf_ctf_type *id = kerf_ctf_struct(trace, KERF_CTF_FIELDS({ "id", u8 }));
	kerf_ctf_stream_class *custom =
		kerf_ctf_stream_class_new_custom(trace, kerf_ctf_struct(trace, NULL, 0), id);

	assert_refused(kerf_ctf_stream_new(custom, NULL), "custom layout");
	assert_ok(KERF_CTF_WRITE(stream, tick, 10, 1));
	assert_ok(kerf_ctf_stream_close(stream));
	assert_events(TICK(10, 1));
}

static void *close_nothing(void *data G_GNUC_UNUSED)
{
	return kerf_ctf_stream_close(NULL) < 0 ? g_strdup(kerf_ctf_error()) : NULL;
}

static void each_thread_has_its_own_error(void **state G_GNUC_UNUSED)
{
	assert_null(kerf_ctf_trace_new(NULL, NULL));
	assert_owned_equal(g_thread_join(g_thread_new(NULL, close_nothing, NULL)),
			   "a trace, class, type or stream is NULL");
	assert_string_equal(kerf_ctf_error(), "a trace needs a directory");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		trace_test(stream_names_and_ids),
		trace_test(more_streams_than_descriptors),
		trace_test(short_write_leaves_whole_packets),
		trace_test(no_packet_without_its_metadata),
		trace_test(closing_goes_on_after_a_failure),
		trace_test(freeing_keeps_what_was_flushed),
		trace_test(a_used_directory),
		trace_test(a_trace_that_cannot_be_replaced),
		trace_test(custom_layouts_have_no_streams),
		trace_test(each_thread_has_its_own_error),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
