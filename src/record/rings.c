#include "record/rings.h"

#include <linux/futex.h>

#include "base/hash.h"
#include "record/pairing.h"
#include "record/stacks.h"

#define THREADS_PER_REFRESH 32
#define BEHIND_BYTES (UINT64_C(1) << 20)
/* More drops than this in one step is no count that a program could reach. */
#define MAX_DROPS_AT_ONCE (UINT64_C(1) << 44)

typedef struct {
	struct kerf_wire_ring *shared;
	uint8_t *data;
	uint64_t size, tail;
	uint64_t dropped_events, dropped_samples; /* of the ring's totals, those accounted for */
	uint64_t stalled_at, stalled_since;       /* at a record that is not yet committed */
	KerfThread *thread;
	const KerfSpace *space;
	KerfPairing pairing;
} Ring;

struct KerfRings {
	KerfCollector *collector;
	KerfPairings *pairings;
	Ring *open[KERF_RING_COUNT];
	unsigned open_end; /* no ring from here on is open */
	unsigned next_to_refresh;
	uint64_t time_limit; /* no real event can be this late yet */
	KerfStack stack;
};

KerfRings *kerf_rings_new(KerfCollector *collector)
{
	KerfRings *rings = g_new0(KerfRings, 1);

	rings->collector = collector;
	rings->pairings = kerf_pairings_new(collector->planner, collector->namer);
	return rings;
}

void kerf_rings_free(KerfRings *rings)
{
	if (rings)
		kerf_pairings_free(rings->pairings);
	g_free(rings);
}

static struct kerf_wire_slot *slot_at(const Ring *ring, uint64_t position)
{
	return (struct kerf_wire_slot *)(ring->data + (position & (ring->size - 1)));
}

static void advance(Ring *ring, uint64_t bytes)
{
	for (uint64_t end = ring->tail + bytes; ring->tail < end; ring->tail += KERF_SLOT_SIZE)
		atomic_store_explicit(&slot_at(ring, ring->tail)->tag, 0, memory_order_relaxed);
}

static void report_scribble(KerfRings *rings)
{
	kerf_notes_add(&rings->collector->notes,
		       "the program wrote over Kerf's buffers, so events are missing or wrong");
}

static void update_time_limit(KerfRings *rings)
{
	const KerfClock *clock = &rings->collector->clock;

	rings->time_limit = MIN(clock->closes, kerf_clock_now(clock) + clock->hz);
}

static bool is_in_time(KerfRings *rings, uint64_t time)
{
	if (!kerf_clock_is_open(&rings->collector->clock, time))
		return false;
	if (time >= rings->time_limit)
		update_time_limit(rings);
	if (time >= rings->time_limit)
		report_scribble(rings);
	return time < rings->time_limit;
}

static void account_drops(KerfRings *rings, Ring *ring, uint64_t total, uint64_t time)
{
	if (total <= ring->dropped_events)
		return;
	if (total - ring->dropped_events > MAX_DROPS_AT_ONCE)
		report_scribble(rings);
	else
		kerf_pairing_add_gap(&ring->pairing, MAX(time, rings->collector->clock.opens),
				     total - ring->dropped_events);
	ring->dropped_events = total;
}

static void take_sample(KerfRings *rings, Ring *ring, uint32_t frames, uint64_t time)
{
	KerfCollector *collector = rings->collector;
	KerfStack *stack = &rings->stack;
	struct kerf_wire_sample sample;
	const KerfSpace *space;

	memcpy(&sample, slot_at(ring, ring->tail + KERF_SLOT_SIZE), sizeof(sample));
	space = kerf_spaces_get(collector->link->spaces, sample.space);
	stack->count = 0;
	stack->is_cut = sample.is_cut;
	for (uint64_t i = 0; i < frames; i++) {
		uint64_t address;

		memcpy(&address,
		       slot_at(ring, ring->tail + kerf_wire_sample_size(0) + i * sizeof(address)),
		       sizeof(address));
		kerf_stack_push(stack, collector->namer, kerf_space_find(space, address), address);
	}
	for (int in_kernel = 0; in_kernel <= 1; in_kernel++) {
		uint32_t weight = in_kernel ? sample.kernel_weight : sample.user_weight;

		if (weight)
			kerf_track_add_sample(&ring->pairing.track, time,
					      kerf_stack_store(stack, collector->namer,
							       collector->writer->symbols,
							       in_kernel),
					      weight);
	}
}

static void take_thunk(KerfRings *rings, const Ring *ring, uint32_t number, uint64_t returns_to)
{
	KerfCollector *collector = rings->collector;
	gpointer by_image = kerf_hash_pair(ring->space ? ring->space->oldest->id : 0, number);

	g_hash_table_replace(collector->thunks_by_pid, kerf_hash_pair(ring->thread->pid, number),
			     GSIZE_TO_POINTER(returns_to));
	if (!g_hash_table_contains(collector->thunks_by_image, by_image))
		g_hash_table_insert(collector->thunks_by_image, by_image,
				    GSIZE_TO_POINTER(returns_to));
}

static uint64_t record_size(uint32_t tag)
{
	switch (tag & KERF_TAG_KIND) {
	case KERF_TAG_SAMPLE:
		return kerf_wire_sample_size(tag & KERF_TAG_NUMBER);
	case KERF_TAG_GAP:
	case KERF_TAG_THUNK:
		return 2 * (uint64_t)KERF_SLOT_SIZE;
	default:
		return (tag & KERF_TAG_ARGUMENT ? 2 : 1) * (uint64_t)KERF_SLOT_SIZE;
	}
}

static void take_record(KerfRings *rings, Ring *ring, uint32_t tag, bool has_payload)
{
	const struct kerf_wire_slot *slot = slot_at(ring, ring->tail);
	uint64_t payload = has_payload ? slot_at(ring, ring->tail + KERF_SLOT_SIZE)->value : 0;
	uint64_t time = slot->value;

	if (!is_in_time(rings, time))
		return;
	switch (tag & KERF_TAG_KIND) {
	case KERF_TAG_ENTER:
		if (!kerf_pairing_enter(&ring->pairing, tag, slot->sp, time, payload))
			report_scribble(rings);
		break;
	case KERF_TAG_EXIT:
		kerf_pairing_exit(&ring->pairing, slot->sp, time);
		break;
	case KERF_TAG_UNWIND:
		kerf_pairing_unwind(&ring->pairing, time);
		break;
	case KERF_TAG_GAP:
		account_drops(rings, ring, payload, time);
		break;
	case KERF_TAG_SAMPLE:
		take_sample(rings, ring, tag & KERF_TAG_NUMBER, time);
		break;
	case KERF_TAG_THUNK:
		take_thunk(rings, ring, tag & KERF_TAG_NUMBER, payload);
		break;
	default:
		report_scribble(rings);
	}
}

/*
 * A reserved slot stays empty for good if a signal handler interrupted its writer and never went
 * back. Give up on it before the records behind it fill the ring, or grow old.
 */
static bool gives_up_on_slot(KerfRings *rings, Ring *ring, uint64_t head)
{
	const KerfClock *clock = &rings->collector->clock;
	uint64_t now = kerf_clock_now(clock);

	if (!ring->stalled_since || ring->stalled_at != ring->tail) {
		ring->stalled_at = ring->tail;
		ring->stalled_since = now;
	}
	return head - ring->tail > ring->size / 2 ||
	       (head - ring->tail > 2 * (uint64_t)KERF_SLOT_SIZE &&
		now - ring->stalled_since > clock->hz);
}

/* Returns false if it has to wait for a record to be committed. */
static bool take_until(KerfRings *rings, Ring *ring, uint64_t until, uint64_t head, bool has_ended)
{
	while (ring->tail < until) {
		uint64_t adjacent = MIN(until - ring->tail, ring->size - ring->tail % ring->size);
		struct kerf_wire_slot *slot = slot_at(ring, ring->tail);
		uint64_t size =
			kerf_pairing_take_plain(&ring->pairing, slot, adjacent / KERF_SLOT_SIZE,
						rings->time_limit) *
			KERF_SLOT_SIZE;
		uint32_t tag;

		ring->tail += size;
		if (size == adjacent)
			continue;
		tag = slot_at(ring, ring->tail)->tag;
		size = record_size(tag);
		if (!tag && !has_ended && !gives_up_on_slot(rings, ring, head))
			return false;
		if (size > head - ring->tail) {
			report_scribble(rings);
			size = KERF_SLOT_SIZE;
		} else if (tag) {
			take_record(rings, ring, tag, size > KERF_SLOT_SIZE);
		}
		advance(ring, size);
	}
	return true;
}

static void make_room_known(Ring *ring)
{
	ring->shared->tail = ring->tail;
	if (ring->shared->is_waiting) {
		ring->shared->is_waiting = 0;
		kerf_futex_wake(&ring->shared->is_waiting);
	}
}

/* Returns the bytes taken. */
static uint64_t drain(KerfRings *rings, Ring *ring, bool has_ended)
{
	/* In this order, drops that no gap record has announced come after all that is read. */
	uint64_t dropped = ring->shared->dropped_events, head = ring->shared->head;
	uint64_t first = ring->tail, dropped_samples = ring->shared->dropped_samples;
	bool is_whole = true;

	if (head - ring->tail > ring->size || head % KERF_SLOT_SIZE) {
		report_scribble(rings);
		head = first = ring->tail = head - head % KERF_SLOT_SIZE;
		make_room_known(ring);
	}
	/* A quarter at a time, so that a waiting thread can go on while the rest is read. */
	while (is_whole && ring->tail < head) {
		is_whole =
			take_until(rings, ring, ring->tail + MIN(head - ring->tail, ring->size / 4),
				   head, has_ended);
		make_room_known(ring);
	}
	if (is_whole)
		account_drops(rings, ring, dropped, ring->pairing.track.last_time);
	if (dropped_samples > ring->dropped_samples)
		rings->collector->writer->manifest->lost_samples +=
			MIN(dropped_samples - ring->dropped_samples, MAX_DROPS_AT_ONCE);
	ring->dropped_samples = dropped_samples;
	return ring->tail - first;
}

static Ring *open_ring(KerfRings *rings, unsigned index)
{
	KerfCollector *collector = rings->collector;
	KerfSession *session = collector->link->session;
	struct kerf_wire_ring *shared = &session->shared->rings[index];
	Ring *ring = g_new0(Ring, 1);

	ring->shared = shared;
	ring->data = (uint8_t *)session->shared + kerf_wire_ring_offset(&session->layout, index);
	ring->size = kerf_wire_ring_size(&session->layout, index);
	ring->thread = kerf_threads_get(collector->threads, shared->pid, shared->tid);
	ring->space = kerf_spaces_get(collector->link->spaces, shared->space);
	kerf_thread_set_name(ring->thread, shared->name);
	kerf_link_inherit_space(collector->link, ring->thread->pid, ring->space);
	kerf_pairing_init(&ring->pairing, rings->pairings, collector->writer->streams,
			  ring->thread->pid, ring->thread->tid);
	return ring;
}

static void close_ring(KerfRings *rings, unsigned index)
{
	const KerfCollector *collector = rings->collector;
	Ring *ring = g_steal_pointer(&rings->open[index]);
	uint64_t now = MIN(kerf_clock_now(&collector->clock), collector->clock.closes);
	uint64_t ended_at = ring->shared->ended_at;

	if (ended_at && !collector->perf_times_threads) {
		kerf_thread_set_name(ring->thread, ring->shared->name);
		ring->thread->cpu_ns = MAX(ring->thread->cpu_ns, ring->shared->cpu_ns);
	}
	kerf_pairing_finish(&ring->pairing, ended_at ? MIN(ended_at, now) : now);
	g_free(ring);
}

static void recycle(KerfRings *rings, unsigned index)
{
	Ring *ring = rings->open[index];
	struct kerf_wire_ring *shared = ring->shared;

	drain(rings, ring, true);
	/* A thread that was killed while it walked its stack leaves addresses past the head. */
	if (rings->collector->link->sends_unwind_tables && !shared->ended_at)
		advance(ring, MIN(ring->size, kerf_wire_sample_size(KERF_SAMPLE_MAX_FRAMES)));
	close_ring(rings, index);
	shared->head = shared->tail = 0;
	shared->dropped_events = shared->dropped_samples = 0;
	shared->cpu_ns = shared->ended_at = 0;
	shared->is_waiting = 0;
	shared->state = KERF_RING_FREE;
}

static unsigned count_used(const KerfRings *rings)
{
	return MIN(rings->collector->link->session->shared->rings_used, KERF_RING_COUNT);
}

/* Returns the end of the rings that are open. */
static unsigned open_new_rings(KerfRings *rings)
{
	struct kerf_wire_ring *shared = rings->collector->link->session->shared->rings;

	for (unsigned i = 0; i < count_used(rings); i++) {
		if (rings->open[i] || shared[i].state != KERF_RING_LIVE)
			continue;
		rings->open[i] = open_ring(rings, i);
		rings->open_end = MAX(rings->open_end, i + 1);
	}
	return rings->open_end;
}

KerfRingsLoad kerf_rings_drain(KerfRings *rings)
{
	unsigned end = open_new_rings(rings);
	KerfRingsLoad load = KERF_RINGS_IDLE;

	update_time_limit(rings);
	/* The ended go first: after an exec, the same thread carries on in another ring. */
	for (unsigned i = 0; i < end; i++) {
		if (rings->open[i] && rings->open[i]->shared->life.word & FUTEX_OWNER_DIED) {
			recycle(rings, i);
			load = KERF_RINGS_ACTIVE;
		}
	}
	for (unsigned i = 0; i < end; i++) {
		Ring *ring = rings->open[i];
		uint64_t taken = ring ? drain(rings, ring, false) : 0;

		if (taken)
			load = MAX(load, taken >= MIN(ring->size / 4, BEHIND_BYTES)
						 ? KERF_RINGS_BEHIND
						 : KERF_RINGS_ACTIVE);
	}
	return load;
}

void kerf_rings_refresh_threads(KerfRings *rings)
{
	unsigned left = rings->collector->perf_times_threads ? 0 : THREADS_PER_REFRESH;

	for (unsigned tried = 0; tried < rings->open_end && left; tried++) {
		Ring *ring = rings->open[rings->next_to_refresh++ % rings->open_end];

		if (ring) {
			kerf_thread_refresh(ring->thread);
			left--;
		}
	}
}

void kerf_rings_finish(KerfRings *rings)
{
	kerf_rings_drain(rings);
	for (unsigned i = 0; i < rings->open_end; i++) {
		if (!rings->open[i])
			continue;
		drain(rings, rings->open[i], true);
		if (!rings->collector->perf_times_threads)
			kerf_thread_refresh(rings->open[i]->thread);
		close_ring(rings, i);
	}
	kerf_pairings_store_named(rings->pairings);
}

uint64_t kerf_rings_count_unplaced(const KerfRings *rings)
{
	return MIN(rings->collector->link->session->shared->ringless_events, MAX_DROPS_AT_ONCE);
}
