#include "record/rings/ring.h"

#include <linux/futex.h>

#include "base/hash.h"
#include "record/conductor.h"
#include "record/heap.h"

/* How far one drain goes. */
typedef struct {
	uint64_t head;
	uint64_t horizon;
	bool is_last; /* no record will be committed any more */
} Reach;

static struct kerf_wire_slot *slot_at(const KerfRing *ring, uint64_t position)
{
	return (struct kerf_wire_slot *)(ring->data + (position & (ring->size - 1)));
}

/* A head that was written over may be about to wrap. */
static bool is_before(const KerfRing *ring, uint64_t position)
{
	return (int64_t)(position - ring->tail) > 0;
}

static void advance(KerfRing *ring, uint64_t bytes)
{
	for (uint64_t end = ring->tail + bytes; is_before(ring, end); ring->tail += KERF_SLOT_SIZE)
		atomic_store_explicit(&slot_at(ring, ring->tail)->tag, 0, memory_order_relaxed);
}

static void report_scribble(KerfRingReader *reader)
{
	kerf_notes_add(&reader->collector->notes,
		       "the program wrote over Kerf's buffers, so events are missing or wrong");
}

void kerf_ring_reader_update(KerfRingReader *reader)
{
	const KerfClock *clock = &reader->collector->clock;

	reader->time_limit = MIN(clock->closes, kerf_clock_now(clock) + clock->hz);
}

static bool is_in_time(KerfRingReader *reader, uint64_t time)
{
	if (!kerf_clock_is_open(&reader->collector->clock, time))
		return false;
	if (time >= reader->time_limit)
		kerf_ring_reader_update(reader);
	if (time >= reader->time_limit)
		report_scribble(reader);
	return time < reader->time_limit;
}

static void account_drops(KerfRingReader *reader, KerfRing *ring, uint64_t total, uint64_t time)
{
	if (total <= ring->dropped_events)
		return;
	if (total - ring->dropped_events > KERF_MAX_DROPS_AT_ONCE)
		report_scribble(reader);
	else
		kerf_pairing_add_gap(&ring->pairing, MAX(time, reader->collector->clock.opens),
				     total - ring->dropped_events);
	ring->dropped_events = total;
}

/* Fills in the reader's stack and @sample. Returns the space that the addresses are in. */
static const KerfSpace *read_stack(KerfRingReader *reader, const KerfRing *ring, uint32_t frames,
				   struct kerf_wire_sample *sample)
{
	KerfCollector *collector = reader->collector;
	const KerfSpace *space;

	memcpy(sample, slot_at(ring, ring->tail + KERF_SLOT_SIZE), sizeof(*sample));
	space = kerf_spaces_get(collector->link->spaces, sample->space);
	reader->stack.count = 0;
	reader->stack.is_cut = sample->flags & KERF_SAMPLE_CUT;
	for (uint64_t i = 0; i < frames; i++) {
		uint64_t address;

		memcpy(&address,
		       ring->data + ((ring->tail + kerf_wire_sample_size(0) + i * sizeof(address)) &
				     (ring->size - 1)),
		       sizeof(address));
		kerf_stack_push(&reader->stack, collector->namer, kerf_space_find(space, address),
				address);
	}
	return space;
}

static void name_cell(KerfRingReader *reader, const KerfRing *ring, uint32_t frames)
{
	KerfCollector *collector = reader->collector;
	struct kerf_wire_sample sample;

	read_stack(reader, ring, frames, &sample);
	reader->stack.is_cut |= !frames;
	kerf_heap_name_cell(collector->heap, slot_at(ring, ring->tail)->sp,
			    kerf_stack_store(&reader->stack, collector->namer,
					     collector->writer->symbols, false));
}

static void take_block(KerfRingReader *reader, KerfRing *ring, uint32_t tag, uint64_t time)
{
	bool is_free = (tag & KERF_TAG_KIND) == KERF_TAG_FREE;
	uint64_t *payload = kerf_track_add_event(&ring->pairing.track,
						 is_free ? KERF_EVENT_FREE : KERF_EVENT_ALLOCATION,
						 time, is_free ? 2 : 3);

	if (!is_free)
		*payload++ = kerf_pack_pair(
			kerf_heap_get_stack(reader->collector->heap, slot_at(ring, ring->tail)->sp),
			tag & KERF_TAG_NUMBER);
	payload[0] = slot_at(ring, ring->tail + KERF_SLOT_SIZE)->value;
	payload[1] = slot_at(ring, ring->tail + KERF_BLOCK_RECORD_SIZE - KERF_SLOT_SIZE)->value;
}

static void take_sample(KerfRingReader *reader, KerfRing *ring, uint32_t frames, uint64_t time)
{
	KerfCollector *collector = reader->collector;
	KerfStack *stack = &reader->stack;
	struct kerf_wire_sample sample;
	const KerfSpace *space = read_stack(reader, ring, frames, &sample);

	if (collector->conductor)
		collector->conductor->take_sample(collector->conductor, ring->thread, space, stack,
						  sample);
	for (int in_kernel = 0; in_kernel <= 1 && !(sample.flags & KERF_SAMPLE_WAIT); in_kernel++) {
		uint32_t weight = in_kernel ? sample.kernel_weight : sample.user_weight;

		if (weight)
			kerf_track_add_sample(&ring->pairing.track, time,
					      kerf_stack_store(stack, collector->namer,
							       collector->writer->symbols,
							       in_kernel),
					      weight);
	}
}

static void take_thunk(KerfRingReader *reader, const KerfRing *ring, uint32_t number,
		       uint64_t returns_to)
{
	KerfCollector *collector = reader->collector;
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
	case KERF_TAG_CELL:
		return kerf_wire_sample_size(tag & KERF_TAG_NUMBER);
	case KERF_TAG_ALLOCATION:
	case KERF_TAG_FREE:
		return KERF_BLOCK_RECORD_SIZE;
	case KERF_TAG_GAP:
	case KERF_TAG_THUNK:
		return 2 * (uint64_t)KERF_SLOT_SIZE;
	default:
		return (tag & KERF_TAG_ARGUMENT ? 2 : 1) * (uint64_t)KERF_SLOT_SIZE;
	}
}

static void take_record(KerfRingReader *reader, KerfRing *ring, uint32_t tag, bool has_payload)
{
	const struct kerf_wire_slot *slot = slot_at(ring, ring->tail);
	uint64_t payload = has_payload ? slot_at(ring, ring->tail + KERF_SLOT_SIZE)->value : 0;
	uint64_t time = slot->value;

	/* Its sums count even if it came just outside the window. */
	if ((tag & KERF_TAG_KIND) == KERF_TAG_CELL && reader->collector->heap) {
		name_cell(reader, ring, tag & KERF_TAG_NUMBER);
		return;
	}
	if (!is_in_time(reader, time))
		return;
	switch (tag & KERF_TAG_KIND) {
	case KERF_TAG_ENTER:
		if (!kerf_pairing_enter(&ring->pairing, tag, slot->sp, time, payload))
			report_scribble(reader);
		break;
	case KERF_TAG_EXIT:
		kerf_pairing_exit(&ring->pairing, slot->sp, time);
		break;
	case KERF_TAG_PROBE:
		if (!kerf_pairing_add_probe(&ring->pairing, tag & KERF_TAG_NUMBER, time, payload))
			report_scribble(reader);
		break;
	case KERF_TAG_SCOPE:
		if (!kerf_pairing_enter_scope(&ring->pairing, tag & KERF_TAG_NUMBER, slot->sp,
					      time))
			report_scribble(reader);
		break;
	case KERF_TAG_SCOPE_END:
		kerf_pairing_exit_scope(&ring->pairing, payload, time);
		break;
	case KERF_TAG_READING:
		*kerf_track_add_event(&ring->pairing.track, KERF_EVENT_READING, time, 1) = payload;
		break;
	case KERF_TAG_UNWIND:
		kerf_pairing_unwind(&ring->pairing, time);
		break;
	case KERF_TAG_GAP:
		account_drops(reader, ring, payload, time);
		break;
	case KERF_TAG_SAMPLE:
		take_sample(reader, ring, tag & KERF_TAG_NUMBER, time);
		break;
	case KERF_TAG_ALLOCATION:
	case KERF_TAG_FREE:
		if (reader->collector->heap)
			take_block(reader, ring, tag, time);
		else
			report_scribble(reader);
		break;
	case KERF_TAG_THUNK:
		take_thunk(reader, ring, tag & KERF_TAG_NUMBER, payload);
		break;
	default:
		report_scribble(reader);
	}
}

/*
 * A reserved slot stays empty for good if a signal handler interrupted its writer and never went
 * back. Give up on it before the records behind it fill the ring, or grow old.
 */
static bool gives_up_on_slot(KerfRingReader *reader, KerfRing *ring, uint64_t head)
{
	const KerfClock *clock = &reader->collector->clock;
	uint64_t now = kerf_clock_now(clock);

	if (!ring->stalled_since || ring->stalled_at != ring->tail) {
		ring->stalled_at = ring->tail;
		ring->stalled_since = now;
	}
	return head - ring->tail > ring->size / 2 ||
	       (head - ring->tail > 2 * (uint64_t)KERF_SLOT_SIZE &&
		now - ring->stalled_since > clock->hz);
}

/* Its event is lost if later ones follow. An empty slot after an empty one is its payload's. */
static void abandon_slot(KerfRingReader *reader, KerfRing *ring, Reach reach)
{
	bool is_payload = ring->tail && ring->abandoned_end == ring->tail;

	ring->abandoned_end = is_payload ? 0 : ring->tail + KERF_SLOT_SIZE;
	reader->abandoned_events +=
		!is_payload && reach.head - ring->tail > 2 * (uint64_t)KERF_SLOT_SIZE;
}

/* Returns false if it stops short, at the horizon or at a record that is not yet committed. */
static bool take_until(KerfRingReader *reader, KerfRing *ring, uint64_t until, Reach reach)
{
	while (is_before(ring, until)) {
		uint64_t adjacent = MIN(until - ring->tail, ring->size - ring->tail % ring->size);
		size_t taken = kerf_pairing_take_plain(&ring->pairing, slot_at(ring, ring->tail),
						       adjacent / KERF_SLOT_SIZE,
						       MIN(reader->time_limit, reach.horizon));
		const struct kerf_wire_slot *slot;
		uint64_t size;
		uint32_t tag;

		ring->tail += taken * KERF_SLOT_SIZE;
		if (taken * KERF_SLOT_SIZE == adjacent)
			continue;
		slot = slot_at(ring, ring->tail);
		tag = slot->tag;
		size = record_size(tag);
		if (tag ? slot->value > reach.horizon
			: !reach.is_last && !gives_up_on_slot(reader, ring, reach.head))
			return false;
		if (size > reach.head - ring->tail) {
			report_scribble(reader);
			size = KERF_SLOT_SIZE;
		} else if (tag) {
			take_record(reader, ring, tag, size > KERF_SLOT_SIZE);
		} else {
			abandon_slot(reader, ring, reach);
		}
		advance(ring, size);
	}
	return true;
}

static void make_room_known(KerfRing *ring)
{
	ring->shared->tail = ring->tail;
	if (ring->shared->is_waiting) {
		ring->shared->is_waiting = 0;
		kerf_futex_wake(&ring->shared->is_waiting);
	}
}

/* Returns the bytes taken. */
static uint64_t drain(KerfRingReader *reader, KerfRing *ring, Reach reach)
{
	/* In this order, drops that no gap record has announced come after all that is read. */
	uint64_t dropped = ring->shared->dropped_events, drop_time = ring->shared->last_drop_time;
	uint64_t head = ring->shared->head;
	uint64_t first = ring->tail, dropped_samples = ring->shared->dropped_samples;
	bool is_whole = true;

	if (head - ring->tail > ring->size || head % KERF_SLOT_SIZE) {
		report_scribble(reader);
		head = first = ring->tail = head - head % KERF_SLOT_SIZE;
		make_room_known(ring);
	}
	reach.head = head;
	/* A quarter at a time, so that a waiting thread can go on while the rest is read. */
	while (is_whole && is_before(ring, head)) {
		is_whole = take_until(reader, ring,
				      ring->tail + MIN(head - ring->tail, ring->size / 4), reach);
		make_room_known(ring);
	}
	if (is_whole)
		account_drops(reader, ring, dropped,
			      drop_time < reader->time_limit ? drop_time : 0);
	if (dropped_samples > ring->dropped_samples)
		reader->collector->writer->manifest->lost_samples +=
			MIN(dropped_samples - ring->dropped_samples, KERF_MAX_DROPS_AT_ONCE);
	ring->dropped_samples = dropped_samples;
	return ring->tail - first;
}

KerfRing *kerf_ring_open(KerfRingReader *reader, unsigned index)
{
	KerfCollector *collector = reader->collector;
	KerfSession *session = collector->link->session;
	struct kerf_wire_ring *shared = &session->shared->rings[index];
	KerfRing *ring = g_new0(KerfRing, 1);

	ring->shared = shared;
	ring->data = (uint8_t *)session->shared + kerf_wire_ring_offset(&session->layout, index);
	ring->size = kerf_wire_ring_size(&session->layout, index);
	ring->thread = kerf_threads_get(collector->threads, shared->pid, shared->tid);
	ring->space = kerf_spaces_get(collector->link->spaces, shared->space);
	kerf_thread_set_name(ring->thread, shared->name);
	kerf_link_inherit_space(collector->link, ring->thread->pid, ring->space);
	kerf_pairing_init(&ring->pairing, reader->pairings, collector->writer->streams,
			  ring->thread->pid, ring->thread->tid);
	return ring;
}

bool kerf_ring_has_ended(const KerfRing *ring)
{
	return ring->shared->life.word & FUTEX_OWNER_DIED;
}

bool kerf_ring_is_stalled(const KerfRing *ring)
{
	return ring->stalled_since && ring->stalled_at == ring->tail;
}

uint64_t kerf_ring_peek(const KerfRingReader *reader, const KerfRing *ring)
{
	const struct kerf_wire_slot *slot = slot_at(ring, ring->tail);
	/* Only what a drain will take, or slices of time would wait for it for ever. */
	bool has_slot = ring->shared->head - ring->tail >= KERF_SLOT_SIZE;
	uint64_t time = has_slot && slot->tag ? slot->value : UINT64_MAX;

	return time < reader->time_limit ? time : UINT64_MAX;
}

uint64_t kerf_ring_drain(KerfRingReader *reader, KerfRing *ring, uint64_t horizon)
{
	return drain(reader, ring, (Reach){ .horizon = horizon });
}

static void recycle(const KerfRingReader *reader, KerfRing *ring)
{
	struct kerf_wire_ring *shared = ring->shared;

	/* A thread that was killed while it walked its stack leaves addresses past the head. */
	if (reader->collector->link->sends_unwind_tables && !shared->ended_at)
		advance(ring, MIN(ring->size, kerf_wire_sample_size(KERF_SAMPLE_MAX_FRAMES)));
	shared->head = shared->tail = 0;
	shared->dropped_events = shared->dropped_samples = 0;
	shared->cpu_ns = shared->ended_at = 0;
	shared->mapped = 0;
	shared->is_waiting = 0;
	shared->state = KERF_RING_FREE;
}

void kerf_ring_close(KerfRingReader *reader, KerfRing *ring)
{
	const KerfCollector *collector = reader->collector;
	bool has_ended = kerf_ring_has_ended(ring);
	uint64_t now = MIN(kerf_clock_now(&collector->clock), collector->clock.closes);
	uint64_t ended_at = has_ended ? ring->shared->ended_at : 0;

	drain(reader, ring, (Reach){ .horizon = UINT64_MAX, .is_last = true });
	if (!collector->perf_times_threads && collector->clock.opens != UINT64_MAX) {
		kerf_thread_set_cpu_time(ring->thread, ring->shared->cpu_ns);
		if (ended_at)
			kerf_thread_set_name(ring->thread, ring->shared->name);
		else
			kerf_thread_refresh(ring->thread);
	}
	kerf_pairing_finish(&ring->pairing, ended_at ? MIN(ended_at, now) : now);
	if (has_ended && collector->heap)
		kerf_heap_close_account(collector->heap,
					ring->shared - collector->link->session->shared->rings);
	if (has_ended)
		recycle(reader, ring);
	g_free(ring);
}
