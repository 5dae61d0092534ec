#include "timeline/calls.h"

#include "base/hash.h"
#include "base/time.h"

#define SCALE_BITS 40
#define FIRST_DEPTH 16

typedef struct {
	uint64_t start, callees_ns;
	uint64_t argument;
	uint32_t function;
	bool is_in_range, has_argument;
} Frame;

/* The first frame is no call, so that every call has a caller. */
typedef struct {
	Frame *frames, *top, *last;
	uint64_t last_ns;
} Thread;

struct KerfTimeline {
	KerfTimelineOptions options;
	uint32_t hook_count, stack_count;
	uint64_t origin, scale;
	GHashTable *threads; /* those with open calls */
	Thread *current;
	gpointer current_key;
	uint32_t *depths; /* open calls of each function, in the current thread alone */
};

static void thread_free(gpointer data)
{
	g_free(((Thread *)data)->frames);
	g_free(data);
}

KerfTimeline *kerf_timeline_new(const KerfRecording *recording, KerfTimelineOptions options)
{
	KerfTimeline *timeline = g_new0(KerfTimeline, 1);

	timeline->options = options;
	timeline->hook_count = recording->symbols->hooks->len;
	timeline->stack_count = recording->symbols->stacks->len;
	timeline->origin = recording->manifest->start_time;
	timeline->scale = ((unsigned __int128)KERF_NS_PER_SECOND << SCALE_BITS) /
			  recording->manifest->clock_hz;
	timeline->threads = kerf_hash_table_new(thread_free);
	timeline->depths = g_new0(uint32_t, options.function_count);
	return timeline;
}

uint64_t kerf_timeline_to_ns(const KerfTimeline *timeline, uint64_t time)
{
	uint64_t elapsed = time > timeline->origin ? time - timeline->origin : 0;

	return (unsigned __int128)elapsed * timeline->scale >> SCALE_BITS;
}

static bool is_in_range(const KerfTimeline *timeline, uint64_t ns)
{
	return ns >= timeline->options.since_ns && ns < timeline->options.until_ns;
}

static void grow(Thread *thread)
{
	size_t depth = thread->top - thread->frames, capacity = 2 * (depth + 1);

	thread->frames = g_renew(Frame, thread->frames, capacity);
	thread->top = thread->frames + depth;
	thread->last = thread->frames + capacity - 1;
}

static inline Frame *push(KerfTimeline *timeline, Thread *thread, uint64_t hook, uint64_t ns)
{
	Frame *frame;

	if (G_UNLIKELY(thread->top == thread->last))
		grow(thread);
	frame = ++thread->top;
	frame->start = ns;
	frame->callees_ns = 0;
	frame->function = timeline->options.functions[hook];
	frame->is_in_range = is_in_range(timeline, ns);
	frame->has_argument = false;
	timeline->depths[frame->function] += frame->is_in_range;
	return frame;
}

static inline void pop(KerfTimeline *timeline, Thread *thread, uint64_t ns, KerfCallEnd how)
{
	const Frame *frame = thread->top--;
	uint64_t duration = ns - MIN(frame->start, ns);
	KerfCall call;

	thread->top->callees_ns += duration;
	if (!frame->is_in_range)
		return;
	call = (KerfCall){
		.function = frame->function,
		.caller = thread->top->function,
		.how = how,
		.is_recursive = --timeline->depths[frame->function] != 0,
		.has_argument = frame->has_argument,
		.argument = frame->argument,
		.start = ns - duration,
		.end = ns,
		.new_ns = duration,
		.self_ns = duration - MIN(frame->callees_ns, duration),
	};
	timeline->options.visit_call(&call, timeline->options.call_data);
}

static void leave_all(KerfTimeline *timeline, Thread *thread)
{
	while (thread->top > thread->frames)
		pop(timeline, thread, thread->last_ns, KERF_CALL_LEFT);
}

static void count_depths(KerfTimeline *timeline, int sign)
{
	const Thread *thread = timeline->current;

	for (const Frame *frame = thread->top; frame > thread->frames; frame--)
		timeline->depths[frame->function] += frame->is_in_range ? sign : 0;
}

static Thread *switch_to(KerfTimeline *timeline, gpointer key)
{
	Thread *thread = timeline->current;

	if (thread && key == timeline->current_key)
		return thread;
	if (thread && thread->top == thread->frames)
		g_hash_table_remove(timeline->threads, timeline->current_key);
	else if (thread)
		count_depths(timeline, -1);
	thread = g_hash_table_lookup(timeline->threads, key);
	if (!thread) {
		thread = g_new0(Thread, 1);
		thread->top = thread->frames = g_new0(Frame, FIRST_DEPTH);
		thread->last = thread->frames + FIRST_DEPTH - 1;
		g_hash_table_insert(timeline->threads, key, thread);
	}
	timeline->current = thread;
	timeline->current_key = key;
	count_depths(timeline, 1);
	return thread;
}

void kerf_timeline_finish(KerfTimeline *timeline)
{
	guint count;
	g_autofree gpointer *keys = g_hash_table_get_keys_as_array(timeline->threads, &count);

	for (guint i = 0; i < count; i++)
		leave_all(timeline, switch_to(timeline, keys[i]));
	g_hash_table_unref(timeline->threads);
	g_free(timeline->depths);
	g_free(timeline);
}

static void resume(const KerfTimeline *timeline, const KerfEvent *event, uint64_t ns)
{
	uint32_t function = timeline->options.functions[event->id];
	KerfCall call = {
		.function = function,
		.how = KERF_CALL_RESUMED,
		.is_recursive = timeline->depths[function] != 0,
		.start = MIN(kerf_timeline_to_ns(timeline, event->payload[1]), ns),
		.end = ns,
		.new_ns = ns - MIN(kerf_timeline_to_ns(timeline, event->payload[2]), ns),
	};

	if (is_in_range(timeline, call.start))
		timeline->options.visit_call(&call, timeline->options.call_data);
}

static bool take_rare_event(KerfTimeline *timeline, Thread *thread, const KerfEvent *event,
			    uint64_t ns)
{
	uint32_t limit =
		event->class == KERF_EVENT_SAMPLE ? timeline->stack_count : timeline->hook_count;
	Frame *frame;

	/* An exit whose entry was dropped, or came before the recording or a fork. */
	if (!event->id || event->id >= limit)
		return !event->id && event->class == KERF_EVENT_EXIT;
	switch (event->class) {
	case KERF_EVENT_SAMPLE:
		if (is_in_range(timeline, ns))
			timeline->options.visit_sample(event->id, event->payload[0] >> 32,
						       timeline->options.sample_data);
		break;
	case KERF_EVENT_ENTER_ARGUMENT:
		frame = push(timeline, thread, event->id, ns);
		frame->has_argument = true;
		frame->argument = event->payload[0];
		break;
	case KERF_EVENT_UNTIMED_CALL:
		frame = push(timeline, thread, event->id, ns);
		frame->has_argument = event->payload[0] >> 32;
		frame->argument = event->payload[1];
		pop(timeline, thread, ns, KERF_CALL_UNTIMED);
		break;
	case KERF_EVENT_LATE_EXIT:
		resume(timeline, event, ns);
		break;
	default:
		if (event->class == KERF_EVENT_LEAVE && thread->top > thread->frames)
			pop(timeline, thread, ns, KERF_CALL_LEFT);
	}
	return true;
}

bool kerf_timeline_feed(KerfTimeline *timeline, const KerfPacket *packet, KerfEventCounts *counts)
{
	Thread *thread = switch_to(timeline, kerf_hash_pair(packet->pid, packet->tid));
	KerfEventCursor cursor = kerf_events_begin(packet);
	const uint64_t last_hook = timeline->hook_count - 1;
	uint64_t all = 0, in_range = 0;
	KerfEvent event;

	/* The exits of open calls may be among the lost, and a later one would stretch them. */
	if (packet->lost_before)
		leave_all(timeline, thread);
	while (kerf_events_next(&cursor, &event)) {
		uint64_t ns = kerf_timeline_to_ns(timeline, event.time);
		bool names_hook = event.id - 1 < last_hook;

		all++;
		in_range += is_in_range(timeline, ns);
		if (event.class == KERF_EVENT_ENTER && names_hook) {
			push(timeline, thread, event.id, ns);
		} else if (event.class == KERF_EVENT_EXIT && names_hook &&
			   thread->top > thread->frames) {
			pop(timeline, thread, ns, KERF_CALL_RETURNED);
		} else {
			KerfEvent copy = event; /* so that the event can stay in registers */

			if (!take_rare_event(timeline, thread, &copy, ns))
				return false;
		}
	}
	thread->last_ns = MAX(thread->last_ns, kerf_timeline_to_ns(timeline, packet->end));
	*counts = (KerfEventCounts){ all, in_range };
	return cursor.next == cursor.end;
}
