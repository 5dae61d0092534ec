/* Assertions on libkerf-ctf's results, and on what both Babeltraces read in ./trace. */
#pragma once

#include <kerf/ctf.h>

#include "expect.h"
#include "scratch.h"

#define assert_ok(call)                                                                            \
	do {                                                                                       \
		if ((call) != 0)                                                                   \
			fail_msg("%s", kerf_ctf_error());                                          \
	} while (0)

#define assert_refused(call, part)                                                                 \
	do {                                                                                       \
		assert_null(call);                                                                 \
		assert_contains(kerf_ctf_error(), part);                                           \
	} while (0)

#define assert_fails(call, part)                                                                   \
	do {                                                                                       \
		assert_int_equal(call, -1);                                                        \
		assert_contains(kerf_ctf_error(), part);                                           \
	} while (0)

static inline char *run(const char *command)
{
	g_autofree char *errors = NULL;
	char *output;
	int status;

	if (!g_spawn_command_line_sync(command, &output, &errors, &status, NULL))
		fail_msg("cannot run %s", command);
	if (status != 0 || strstr(errors, "[error]"))
		fail_msg("%s failed:\n%s", command, errors);
	return output;
}

static inline void close_trace(kerf_ctf_trace *trace)
{
	if (kerf_ctf_trace_close(trace) != 0)
		fail_msg("%s", kerf_ctf_error());
}

static inline void assert_contains_in_order(const char *text, const char *const *parts)
{
	for (; *parts; parts++) {
		assert_contains(text, *parts);
		text = strstr(text, *parts) + strlen(*parts);
	}
}

#define assert_prints(command, ...)                                                                \
	do {                                                                                       \
		g_autofree char *output = run(command);                                            \
		assert_contains_in_order(output, (const char *[]){ __VA_ARGS__, NULL });           \
	} while (0)

#define assert_both_print(...)                                                                     \
	do {                                                                                       \
		assert_prints("babeltrace2 --clock-seconds trace", __VA_ARGS__);                   \
		assert_prints("babeltrace --clock-seconds trace", __VA_ARGS__);                    \
	} while (0)

static inline int count_lines(const char *text)
{
	int count = 0;

	for (; *text; text++)
		count += *text == '\n';
	return count;
}

/* Babeltrace 2 prints exactly @expected, and Babeltrace 1.5 as many lines. */
static inline void assert_events(const char *expected)
{
	g_autofree char *old = run("babeltrace trace");

	assert_owned_equal(run("babeltrace2 --clock-cycles --no-delta trace"), expected);
	assert_int_equal(count_lines(old), count_lines(expected));
}

/* Compares the packets, as "BEGIN-END:EVENTS ", and the losses, as "lost:COUNT ". */
static inline void assert_packets(const char *expected)
{
	g_autofree char *output = run("babeltrace2 trace -c sink.text.details "
				      "-p compact=yes,with-metadata=no");
	g_auto(GStrv) lines = g_strsplit(output, "\n", -1);
	g_autoptr(GString) found = g_string_new("");
	int events = 0;

	for (char **line = lines; **line; line++) {
		int time_length = (int)strcspn(*line + 1, " ");
		const char *what = strstr(*line, "} ") + 2;

		if (g_str_has_prefix(what, "Packet beginning"))
			g_string_append_printf(found, "%.*s-", time_length, *line + 1);
		if (g_str_has_prefix(what, "Packet end"))
			g_string_append_printf(found, "%.*s:%d ", time_length, *line + 1, events);
		if (g_str_has_prefix(what, "Discarded events ("))
			g_string_append_printf(found, "lost:%.*s ",
					       (int)strcspn(strchr(what, '('), " ") - 1,
					       strchr(what, '(') + 1);
		events = g_str_has_prefix(what, "Event ") ? events + 1 : 0;
	}
	assert_string_equal(found->str, expected);
}
