#include "record/sieve/keeper.h"

#include "base/hash.h"
#include "timeline/scale.h"
#include "wire/reading.h"

#define FIRST_DEPTH 16
#define MAX_LEFT_CALLS (1 << 18)
/* A quiet thread holds on to its stream this long, since a new packet has a header to pay for. */
#define IDLE_NS KERF_NS_PER_SECOND

/* An event of at most two words that may yet have to be written. */
typedef struct {
	uint64_t time, words[2];
	uint8_t word_count;
	bool is_kept;
} Saved;

typedef struct {
	uint64_t ns, duration_ns;
} End;

typedef struct {
	KerfTrack calls, aside; /* the second is for stalls and samples */
	GArray *stays;          /* of KerfStay */
	bool is_tidy;           /* they are in order, and do not overlap */
	GArray *ends;           /* of End */
	guint ends_written;
	Saved *frames; /* the entries of its open calls */
	size_t depth, capacity, kept_frames;
	Saved readings[KERF_READING_COUNT]; /* the latest of each, if it was left out */
	uint64_t last_ns;
} Thread;

struct KerfKeeper {
	KerfWriter *writer;
	GHashTable *threads;
	GHashTable *left_calls; /* the times of kept entries that may have a late exit */
};

static void thread_free(gpointer data)
{
	Thread *thread = data;

	kerf_track_close(&thread->calls);
	kerf_track_close(&thread->aside);
	g_array_unref(thread->stays);
	g_array_unref(thread->ends);
	g_free(thread->frames);
	g_free(thread);
}

KerfKeeper *kerf_keeper_new(KerfWriter *writer)
{
	KerfKeeper *keeper = g_new(KerfKeeper, 1);

	*keeper =
		(KerfKeeper){ writer, kerf_hash_table_new(thread_free), kerf_hash_table_new(NULL) };
	return keeper;
}

void kerf_keeper_free(KerfKeeper *keeper)
{
	if (!keeper)
		return;
	g_hash_table_unref(keeper->threads);
	g_hash_table_unref(keeper->left_calls);
	g_free(keeper);
}

static Thread *get_thread(KerfKeeper *keeper, uint32_t pid, uint32_t tid)
{
	Thread *thread = g_hash_table_lookup(keeper->threads, kerf_hash_pair(pid, tid));

	if (thread)
		return thread;
	thread = g_new0(Thread, 1);
	kerf_track_init(&thread->calls, keeper->writer->streams, KERF_LANE_KEPT_RINGS, pid, tid);
	kerf_track_init(&thread->aside, keeper->writer->streams, KERF_LANE_KEPT_PERF, pid, tid);
	thread->stays = g_array_new(FALSE, FALSE, sizeof(KerfStay));
	thread->ends = g_array_new(FALSE, FALSE, sizeof(End));
	g_hash_table_insert(keeper->threads, kerf_hash_pair(pid, tid), thread);
	return thread;
}

void kerf_keeper_add_stay(KerfKeeper *keeper, uint32_t pid, KerfStay stay)
{
	Thread *thread = get_thread(keeper, pid, stay.tid);

	g_array_append_val(thread->stays, stay);
	thread->is_tidy = false;
}

void kerf_keeper_add_end(KerfKeeper *keeper, uint32_t pid, KerfStay stay, uint64_t duration_ns)
{
	g_array_append_vals(get_thread(keeper, pid, stay.tid)->ends,
			    &(End){ stay.to_ns, duration_ns }, 1);
}

static int compare_stays(const void *a, const void *b)
{
	uint64_t first = ((const KerfStay *)a)->from_ns, second = ((const KerfStay *)b)->from_ns;

	return (first > second) - (first < second);
}

static void tidy_stays(Thread *thread)
{
	KerfStay *stays = (KerfStay *)thread->stays->data;
	guint count = 0;

	if (thread->is_tidy)
		return;
	g_array_sort(thread->stays, compare_stays);
	for (guint i = 0; i < thread->stays->len; i++) {
		if (count && stays[i].from_ns <= stays[count - 1].to_ns)
			stays[count - 1].to_ns = MAX(stays[count - 1].to_ns, stays[i].to_ns);
		else
			stays[count++] = stays[i];
	}
	g_array_set_size(thread->stays, count);
	thread->is_tidy = true;
}

/* The index of the first that lasts until @ns. */
static guint find_stay(Thread *thread, uint64_t ns)
{
	guint low = 0, high;

	tidy_stays(thread);
	for (high = thread->stays->len; low < high;) {
		guint middle = low + (high - low) / 2;

		if (g_array_index(thread->stays, KerfStay, middle).to_ns < ns)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static void write_event(KerfKeeper *keeper, KerfTrack *track, uint64_t time, const uint64_t *words,
			size_t count)
{
	uint64_t *event = kerf_track_reserve(track, &time, count);

	memcpy(event, words, count * sizeof(*words));
	*event = kerf_retime_event(*event, time);
	keeper->writer->manifest->left_out_events--;
}

static void write_saved(KerfKeeper *keeper, Thread *thread, Saved *saved)
{
	write_event(keeper, &thread->calls, saved->time, saved->words, saved->word_count);
	saved->is_kept = true;
}

static Saved save(const KerfEvent *event, size_t words)
{
	return (Saved){
		event->time, { event->payload[-1], words > 1 ? *event->payload : 0 }, words, false
	};
}

/* Writes what has to come before an event at @ns that lies within a stay. */
static void catch_up(KerfKeeper *keeper, Thread *thread, uint64_t time, uint64_t ns)
{
	size_t first = thread->depth;

	/* Or else the exits of these calls would pass for those of the kept ones around them. */
	while (thread->kept_frames && !thread->frames[first - 1].is_kept)
		first--;
	for (; first < thread->depth; first++, thread->kept_frames++)
		write_saved(keeper, thread, &thread->frames[first]);
	/* A transaction's first readings come just before it. */
	for (Saved *reading = thread->readings; reading < thread->readings + KERF_READING_COUNT;
	     reading++)
		if (reading->word_count && !reading->is_kept)
			write_saved(keeper, thread, reading);
	for (; thread->ends_written < thread->ends->len; thread->ends_written++) {
		const End *end = &g_array_index(thread->ends, End, thread->ends_written);

		if (end->ns > ns)
			break;
		*kerf_track_add_event(&thread->calls, KERF_EVENT_SLOW, time, 1) = end->duration_ns;
		keeper->writer->manifest->slow_transactions++;
	}
}

static void push(Thread *thread, Saved entry, bool is_kept)
{
	if (thread->depth == thread->capacity) {
		thread->capacity = MAX(2 * thread->capacity, FIRST_DEPTH);
		thread->frames = g_renew(Saved, thread->frames, thread->capacity);
	}
	entry.is_kept = is_kept;
	thread->frames[thread->depth++] = entry;
	thread->kept_frames += is_kept;
}

/* Returns whether the call's entry was kept. */
static bool pop(KerfKeeper *keeper, Thread *thread, const KerfEvent *event)
{
	const Saved *entry = event->id && thread->depth ? &thread->frames[--thread->depth] : NULL;

	if (!entry || !entry->is_kept)
		return false;
	thread->kept_frames--;
	if (event->class != KERF_EVENT_LEAVE)
		return true;
	if (g_hash_table_size(keeper->left_calls) == MAX_LEFT_CALLS)
		g_hash_table_remove_all(keeper->left_calls);
	g_hash_table_add(keeper->left_calls, GSIZE_TO_POINTER(entry->time));
	return true;
}

/* Follows the thread's calls, and returns whether to write the event. */
static bool follow(KerfKeeper *keeper, Thread *thread, const KerfEvent *event, size_t words,
		   bool is_within)
{
	switch (event->class) {
	case KERF_EVENT_ENTER:
	case KERF_EVENT_ENTER_ARGUMENT:
		push(thread, save(event, words), is_within);
		return is_within;
	case KERF_EVENT_EXIT:
	case KERF_EVENT_LEAVE:
		return pop(keeper, thread, event) || is_within;
	case KERF_EVENT_LATE_EXIT:
		return g_hash_table_remove(keeper->left_calls, GSIZE_TO_POINTER(event->payload[1]));
	case KERF_EVENT_READING:
		if (!is_within && kerf_wire_get_reading_id(*event->payload) < KERF_READING_COUNT)
			thread->readings[kerf_wire_get_reading_id(*event->payload)] =
				save(event, words);
		return is_within;
	default:
		return is_within;
	}
}

void kerf_keeper_take(KerfKeeper *keeper, const KerfPacket *packet, KerfLane lane)
{
	KerfScale scale = kerf_digest_scale(keeper->writer->manifest);
	Thread *thread = get_thread(keeper, packet->pid, packet->tid);
	guint stay = find_stay(thread, kerf_scale_to_ns(scale, packet->begin));
	const KerfStay *stays = (const KerfStay *)thread->stays->data;
	const guint stay_count = thread->stays->len;
	KerfEventCursor cursor = kerf_events_begin(packet);
	uint64_t events = 0;
	KerfEvent event;

	if (packet->lost_before) {
		kerf_track_add_gap(&thread->calls, packet->begin, packet->end, packet->lost_before);
		thread->depth = thread->kept_frames = 0;
	}
	for (; kerf_events_next(&cursor, &event); events++) {
		uint64_t ns = kerf_scale_to_ns(scale, event.time);
		const uint64_t *first = event.payload - 1;
		size_t words = cursor.next - first;
		bool is_within;

		while (stay < stay_count && stays[stay].to_ns < ns)
			stay++;
		is_within = stay < stay_count && stays[stay].from_ns <= ns;
		if (lane == KERF_LANE_PERF || event.class == KERF_EVENT_SAMPLE) {
			if (is_within || event.class == KERF_EVENT_SAMPLE)
				write_event(keeper, &thread->aside, event.time, first, words);
			continue;
		}
		if (is_within)
			catch_up(keeper, thread, event.time, ns);
		if (follow(keeper, thread, &event, words, is_within))
			write_event(keeper, &thread->calls, event.time, first, words);
	}
	keeper->writer->manifest->left_out_events += events;
	thread->last_ns = MAX(thread->last_ns, kerf_scale_to_ns(scale, packet->end));
}

static gboolean prune_thread(gpointer key G_GNUC_UNUSED, gpointer value, gpointer data)
{
	Thread *thread = value;
	uint64_t ns = *(const uint64_t *)data;

	g_array_remove_range(thread->stays, 0, find_stay(thread, ns));
	g_array_remove_range(thread->ends, 0, thread->ends_written);
	thread->ends_written = 0;
	return !thread->stays->len && !thread->ends->len && !thread->depth &&
	       thread->last_ns + IDLE_NS < ns;
}

void kerf_keeper_forget_before(KerfKeeper *keeper, uint64_t ns)
{
	g_hash_table_foreach_remove(keeper->threads, prune_thread, &ns);
}
