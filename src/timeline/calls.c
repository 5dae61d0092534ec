#include "timeline/calls.h"

#include "base/hash.h"
#include "timeline/scale.h"

#define BATCH 256
#define FIRST_DEPTH 16

typedef struct {
	uint64_t start, callees_ns;
	uint64_t argument;
	uint32_t function, tag;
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
	KerfScale scale;
	uint64_t aged_until;
	GHashTable *threads; /* those with open calls */
	Thread *current;
	gpointer current_key;
	uint32_t *depths; /* open calls of each function, in the current thread alone */
	size_t ended_count;
	KerfCall ended[BATCH];
};

static void thread_free(gpointer data)
{
	g_free(((Thread *)data)->frames);
	g_free(data);
}

KerfTimeline *kerf_timeline_new_unpacked(KerfTimelineOptions options)
{
	KerfTimeline *timeline = g_new0(KerfTimeline, 1);

	timeline->options = options;
	timeline->threads = kerf_hash_table_new(thread_free);
	timeline->depths = g_new0(uint32_t, options.function_count);
	return timeline;
}

KerfTimeline *kerf_timeline_new(const KerfRecording *recording, KerfTimelineOptions options)
{
	KerfTimeline *timeline = kerf_timeline_new_unpacked(options);

	timeline->hook_count = recording->symbols->hooks->len;
	timeline->stack_count = recording->symbols->stacks->len;
	timeline->scale = kerf_scale(recording->manifest);
	timeline->aged_until = recording->manifest->aged_until;
	return timeline;
}

uint64_t kerf_timeline_to_ns(const KerfTimeline *timeline, uint64_t time)
{
	return kerf_scale_to_ns(timeline->scale, time);
}

void kerf_timeline_flush(KerfTimeline *timeline)
{
	timeline->options.visit_calls(timeline->ended, timeline->ended_count,
				      timeline->options.call_data);
	timeline->ended_count = 0;
}

static KerfCall *add_call(KerfTimeline *timeline)
{
	if (timeline->ended_count == BATCH)
		kerf_timeline_flush(timeline);
	return &timeline->ended[timeline->ended_count++];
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

static inline void open_frame(Frame *frame, uint32_t function, uint64_t ns, bool counts,
			      uint32_t *depths)
{
	frame->start = ns;
	frame->callees_ns = 0;
	frame->function = function;
	frame->is_in_range = counts;
	frame->has_argument = false;
	depths[function] += counts;
}

/* @frame is in range, and began no later than @ns. */
static inline void close_frame(Frame *frame, uint64_t ns, KerfCallEnd how, uint32_t *depths,
			       KerfCall *call)
{
	uint64_t duration = ns - frame->start;

	frame[-1].callees_ns += duration;
	call->function = frame->function;
	call->caller = frame[-1].function;
	call->tag = frame->tag;
	call->how = how;
	call->is_recursive = --depths[frame->function] != 0;
	call->has_argument = frame->has_argument;
	call->argument = frame->argument;
	call->start = frame->start;
	call->duration_ns = duration;
	call->self_ns = duration - MIN(frame->callees_ns, duration);
}

static Frame *push(KerfTimeline *timeline, Thread *thread, uint32_t function, uint64_t ns)
{
	if (thread->top == thread->last)
		grow(thread);
	open_frame(++thread->top, function, ns, is_in_range(timeline, ns), timeline->depths);
	if (timeline->options.tag_call)
		thread->top->tag = timeline->options.tag_call(thread->top[-1].tag, function,
							      timeline->options.call_data);
	return thread->top;
}

static void pop(KerfTimeline *timeline, Thread *thread, uint64_t ns, KerfCallEnd how)
{
	Frame *frame = thread->top--;

	ns = MAX(ns, frame->start);
	if (frame->is_in_range)
		close_frame(frame, ns, how, timeline->depths, add_call(timeline));
	else
		thread->top->callees_ns += ns - frame->start;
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

void kerf_timeline_leave(KerfTimeline *timeline, gpointer thread)
{
	leave_all(timeline, switch_to(timeline, thread));
}

void kerf_timeline_break(KerfTimeline *timeline)
{
	guint count;
	g_autofree gpointer *keys = g_hash_table_get_keys_as_array(timeline->threads, &count);

	for (guint i = 0; i < count; i++)
		kerf_timeline_leave(timeline, keys[i]);
}

void kerf_timeline_finish(KerfTimeline *timeline)
{
	kerf_timeline_break(timeline);
	kerf_timeline_flush(timeline);
	g_hash_table_unref(timeline->threads);
	g_free(timeline->depths);
	g_free(timeline);
}

static void resume(KerfTimeline *timeline, const KerfEvent *event, uint64_t ns)
{
	uint32_t function = timeline->options.functions[event->id];
	uint64_t start = MIN(kerf_timeline_to_ns(timeline, event->payload[1]), ns);

	if (is_in_range(timeline, start) && event->payload[1] > timeline->aged_until)
		*add_call(timeline) = (KerfCall){
			.function = function,
			.how = KERF_CALL_RESUMED,
			.is_recursive = timeline->depths[function] != 0,
			.start = start,
			.duration_ns = ns - start,
			.resumed_ns =
				ns - MIN(kerf_timeline_to_ns(timeline, event->payload[2]), ns),
		};
}

static bool take_event(KerfTimeline *timeline, Thread *thread, const KerfEvent *event, uint64_t ns)
{
	uint32_t limit =
		event->class == KERF_EVENT_SAMPLE ? timeline->stack_count : timeline->hook_count;
	Frame *frame;

	if (event->class > KERF_EVENT_UNTIMED_CALL)
		return true;
	/* An exit whose entry was dropped, or came before the recording or a fork. */
	if (!event->id || event->id >= limit)
		return !event->id && event->class == KERF_EVENT_EXIT;
	switch (event->class) {
	case KERF_EVENT_SAMPLE:
		if (is_in_range(timeline, ns))
			timeline->options.visit_sample(event->id, event->payload[0] >> 32,
						       timeline->options.sample_data);
		break;
	case KERF_EVENT_ENTER:
		push(timeline, thread, timeline->options.functions[event->id], ns);
		break;
	case KERF_EVENT_ENTER_ARGUMENT:
		frame = push(timeline, thread, timeline->options.functions[event->id], ns);
		frame->has_argument = true;
		frame->argument = event->payload[0];
		break;
	case KERF_EVENT_UNTIMED_CALL:
		frame = push(timeline, thread, timeline->options.functions[event->id], ns);
		frame->has_argument = event->payload[0] >> 32;
		frame->argument = event->payload[1];
		pop(timeline, thread, ns, KERF_CALL_UNTIMED);
		break;
	case KERF_EVENT_LATE_EXIT:
		resume(timeline, event, ns);
		break;
	default:
		if (thread->top > thread->frames)
			pop(timeline, thread, ns,
			    event->class == KERF_EVENT_EXIT ? KERF_CALL_RETURNED : KERF_CALL_LEFT);
	}
	return true;
}

/*
 * Takes ordinary entries, exits and probes of a packet that lies within the range, and returns how
 * many. This loop sets the speed of a report, so all its state is in locals.
 */
static size_t take_plain_events(KerfTimeline *timeline, Thread *thread, KerfEventCursor *cursor)
{
	const uint32_t *functions = timeline->options.functions;
	const uint64_t last_hook = timeline->hook_count - 1;
	const KerfScale scale = timeline->scale;
	const uint64_t *const first = cursor->next;
	const uint64_t *next = first, *end;
	uint32_t *depths = timeline->depths;
	Frame *top = thread->top, *const last = thread->last;
	uint64_t time = cursor->time;
	KerfCall *call;

	if (timeline->ended_count > BATCH / 4)
		kerf_timeline_flush(timeline);
	call = timeline->ended + timeline->ended_count;
	end = next + MIN((size_t)(cursor->end - next), BATCH - timeline->ended_count);
	for (; next < end; next++) {
		KerfEvent event = kerf_event_unpack_call(*next, time);
		uint64_t ns = kerf_scale_elapsed(scale, event.time - scale.origin);

		if (G_UNLIKELY(!event.class) && kerf_event_is_bare_probe(*next)) {
			time = kerf_event_unpack_probe(*next, time).time;
			continue;
		}
		if (event.id - 1 >= last_hook)
			break;
		if (event.class == KERF_EVENT_ENTER && top < last)
			open_frame(++top, functions[event.id], ns, true, depths);
		else if (event.class == KERF_EVENT_EXIT && top->is_in_range && top->start <= ns)
			close_frame(top--, ns, KERF_CALL_RETURNED, depths, call++);
		else
			break;
		time = event.time;
	}
	timeline->ended_count = call - timeline->ended;
	thread->top = top;
	cursor->time = time;
	cursor->next = next;
	return next - first;
}

bool kerf_timeline_feed(KerfTimeline *timeline, const KerfPacket *packet, KerfEventCounts *counts)
{
	Thread *thread = switch_to(timeline, kerf_hash_pair(packet->pid, packet->tid));
	KerfEventCursor cursor = kerf_events_begin(packet);
	uint64_t end_ns = kerf_timeline_to_ns(timeline, packet->end);
	bool is_within = packet->begin >= timeline->scale.origin && is_in_range(timeline, end_ns) &&
			 is_in_range(timeline, kerf_timeline_to_ns(timeline, packet->begin));
	KerfEvent event;

	/* The exits of open calls may be among the lost, and a later one would stretch them. */
	if (packet->lost_before)
		leave_all(timeline, thread);
	*counts = (KerfEventCounts){ 0 };
	for (;;) {
		size_t plain = is_within && !timeline->options.tag_call
				       ? take_plain_events(timeline, thread, &cursor)
				       : 0;
		uint64_t ns;

		counts->all += plain;
		counts->in_range += plain;
		if (!kerf_events_next(&cursor, &event))
			break;
		ns = kerf_timeline_to_ns(timeline, event.time);
		counts->all++;
		counts->in_range += is_in_range(timeline, ns);
		if (!take_event(timeline, thread, &event, ns))
			return false;
	}
	thread->last_ns = MAX(thread->last_ns, end_ns);
	return cursor.next == cursor.end;
}

void kerf_timeline_enter(KerfTimeline *timeline, gpointer thread, uint32_t function, uint64_t ns)
{
	uint32_t *count = &timeline->options.function_count;

	if (function >= *count) {
		timeline->depths = g_renew(uint32_t, timeline->depths, 2 * function);
		while (*count < 2 * function)
			timeline->depths[(*count)++] = 0;
	}
	push(timeline, switch_to(timeline, thread), function, ns);
	timeline->current->last_ns = ns;
}

void kerf_timeline_exit(KerfTimeline *timeline, gpointer thread, uint32_t function, uint64_t ns)
{
	Thread *current = switch_to(timeline, thread);
	const Frame *match = current->top;

	while (function && match > current->frames && match->function != function)
		match--;
	while (match > current->frames && current->top >= match)
		pop(timeline, current, ns,
		    current->top == match ? KERF_CALL_RETURNED : KERF_CALL_LEFT);
	current->last_ns = ns;
}
