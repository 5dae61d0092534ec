/* A trace with a clock, a stream class and the event "tick", which has one 8-bit field. */
#pragma once

#include "readers.h"

/* The bytes before a packet's first event, and those of a tick. */
#define HEAD_BYTES 80
#define TICK_BYTES 13

/* How Babeltrace 2 prints a tick whose time has two digits. */
#define TICK(time, n) "[000000000000000000" #time "] tick: { n = " #n " }\n"

static kerf_ctf_trace *trace;
static kerf_ctf_clock *ns;
static const kerf_ctf_type *u8;
static kerf_ctf_stream_class *stream_class;
static kerf_ctf_event_class *tick;

#define new_event(name, ...)                                                                       \
	kerf_ctf_event_class_new(stream_class, name, KERF_CTF_FIELDS(__VA_ARGS__), NULL)
#define stream_with(...) kerf_ctf_stream_new(stream_class, KERF_CTF_OPTIONS(stream, __VA_ARGS__))

/* Replaces the stream class and its tick, and returns a stream of it. */
#define use_class(...) use_class_with(KERF_CTF_OPTIONS(stream_class, __VA_ARGS__))

static inline kerf_ctf_stream *use_class_with(const struct kerf_ctf_stream_class_options *options)
{
	stream_class = kerf_ctf_stream_class_new(trace, options);
	tick = new_event("tick", { "n", u8 });
	return kerf_ctf_stream_new(stream_class, NULL);
}

static kerf_ctf_stream *stream;

static inline bool start_trace(const struct kerf_ctf_clock_options *clock_options)
{
	kerf_ctf_trace_free(trace);
	trace = kerf_ctf_trace_new("trace", NULL);
	ns = kerf_ctf_clock_new(trace, "ns", clock_options);
	u8 = kerf_ctf_unsigned(trace, 8);
	stream = use_class(.clock = ns);
	return stream;
}

static inline int set_up(void **state)
{
	return scratch_enter(state) == 0 && start_trace(NULL) ? 0 : -1;
}

static inline void finish(void)
{
	close_trace(g_steal_pointer(&trace));
}

static inline int tear_down(void **state)
{
	kerf_ctf_trace_free(g_steal_pointer(&trace));
	return scratch_leave(state);
}

#define trace_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)
