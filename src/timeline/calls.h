/* Turns a recording's entries and exits into calls, in one pass and in memory bounded by depth. */
#pragma once

#include "recording/recording.h"

typedef enum {
	KERF_CALL_RETURNED,
	KERF_CALL_LEFT,    /* never seen to return, at least so far */
	KERF_CALL_UNTIMED, /* only its entry is hooked */
	KERF_CALL_RESUMED, /* the rest of a call that was visited before as left */
} KerfCallEnd;

/* Times are nanoseconds since the program was started. */
typedef struct {
	uint32_t function, caller; /* the reader's own numbers; the caller is 0 if not traced */
	uint8_t how;               /* a KerfCallEnd */
	bool is_recursive; /* inside another call of the function, whose time includes this */
	bool has_argument;
	uint32_t tag; /* if the reader gives tags; 0 for a resumed call */
	uint64_t start, duration_ns;
	uint64_t self_ns; /* not spent in traced callees; 0 for a resumed call */
	union {
		uint64_t argument;
		uint64_t resumed_ns; /* the part of a resumed call that its first visit left out */
	};
} KerfCall;

typedef struct {
	/* The reader's number for each hook, from 1 to below @function_count. Clones share one. */
	const uint32_t *functions;
	uint32_t function_count;
	uint64_t since_ns, until_ns; /* only what begins in this range is visited */
	void (*visit_calls)(const KerfCall *calls, size_t count, void *data); /* as they end */
	/* May be NULL. Tags each call as it is entered, in range or not; no caller's is 0. */
	uint32_t (*tag_call)(uint32_t caller_tag, uint32_t function, void *data);
	void *call_data;
	void (*visit_sample)(uint32_t stack, uint32_t weight, void *data);
	void *sample_data;
} KerfTimelineOptions;

typedef struct {
	uint64_t all, in_range;
} KerfEventCounts;

typedef struct KerfTimeline KerfTimeline;

KerfTimeline *kerf_timeline_new(const KerfRecording *recording, KerfTimelineOptions options);
/* Visits the calls that are still open, and frees the timeline. */
void kerf_timeline_finish(KerfTimeline *timeline);

/* Returns false if the packet makes no sense. */
bool kerf_timeline_feed(KerfTimeline *timeline, const KerfPacket *packet, KerfEventCounts *counts);

/* Visits the calls that have ended, which otherwise wait for a batch to fill. */
void kerf_timeline_flush(KerfTimeline *timeline);

/* Counts the open calls of @thread as left. A packet's is kerf_hash_pair(pid, tid). */
void kerf_timeline_leave(KerfTimeline *timeline, gpointer thread);

uint64_t kerf_timeline_to_ns(const KerfTimeline *timeline, uint64_t time);

/*
 * A timeline for another tracer's entries and exits, whose functions turn up on the way. It uses
 * only the range and the calls' callbacks of @options. @thread is any key. An exit from function 0
 * ends the innermost call; one from another function first leaves the calls inside that.
 */
KerfTimeline *kerf_timeline_new_unpacked(KerfTimelineOptions options);
void kerf_timeline_enter(KerfTimeline *timeline, gpointer thread, uint32_t function, uint64_t ns);
void kerf_timeline_exit(KerfTimeline *timeline, gpointer thread, uint32_t function, uint64_t ns);
/* Events were lost, so the open calls of all threads count as left. */
void kerf_timeline_break(KerfTimeline *timeline);
