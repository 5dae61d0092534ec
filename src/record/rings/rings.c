#include "record/rings/rings.h"

#include "record/rings/pages.h"

#define THREADS_PER_REFRESH 32
#define BEHIND_BYTES (UINT64_C(1) << 20)
#define ROOMY_BYTES (UINT64_C(32) << 20)
/* With more rings than this waiting, they are read in time order so that they can share streams. */
#define CROWD 100
#define SLICES_PER_SECOND 2000

struct KerfRings {
	KerfRingReader reader;
	KerfRing *open[KERF_RING_COUNT];
	unsigned open_end; /* no ring from here on is open */
	unsigned next_to_refresh;
	GArray *waiting; /* of Waiting */
	uint64_t horizon;
	bool has_slices_left;
};

typedef struct {
	uint64_t time;
	unsigned index;
} Waiting;

KerfRings *kerf_rings_new(KerfCollector *collector)
{
	KerfRings *rings = g_new0(KerfRings, 1);

	rings->reader.collector = collector;
	rings->reader.pairings =
		kerf_pairings_new(kerf_ids_new(collector->hooks, collector->namer));
	rings->waiting = g_array_new(FALSE, FALSE, sizeof(Waiting));
	return rings;
}

void kerf_rings_free(KerfRings *rings)
{
	if (!rings)
		return;
	kerf_pairings_free(rings->reader.pairings);
	g_array_unref(rings->waiting);
	g_free(rings);
}

static void open_new_rings(KerfRings *rings)
{
	struct kerf_wire_session *shared = rings->reader.collector->link->session->shared;
	unsigned used = shared->rings_used;

	for (unsigned i = 0; i < MIN(used, KERF_RING_COUNT); i++) {
		if (rings->open[i] || shared->rings[i].state != KERF_RING_LIVE)
			continue;
		rings->open[i] = kerf_ring_open(&rings->reader, i);
		rings->open_end = MAX(rings->open_end, i + 1);
	}
}

static void close_ring(KerfRings *rings, unsigned index)
{
	kerf_ring_close(&rings->reader, g_steal_pointer(&rings->open[index]));
}

static int compare_waiting(const void *a, const void *b)
{
	uint64_t first = ((const Waiting *)a)->time, second = ((const Waiting *)b)->time;

	return (first > second) - (first < second);
}

static bool find_crowd(KerfRings *rings)
{
	g_array_set_size(rings->waiting, 0);
	for (unsigned i = 0; rings->open_end > CROWD && i < rings->open_end; i++) {
		Waiting ring = { rings->open[i] ? kerf_ring_peek(&rings->reader, rings->open[i])
						: UINT64_MAX,
				 i };

		if (ring.time != UINT64_MAX)
			g_array_append_val(rings->waiting, ring);
	}
	return rings->waiting->len > CROWD;
}

/* Returns false if there is still a crowd, of events that came meanwhile. */
static bool disperse_crowd(KerfRings *rings)
{
	uint64_t now = kerf_clock_now(&rings->reader.collector->clock);

	while (find_crowd(rings)) {
		const Waiting *earliest = (const Waiting *)rings->waiting->data;
		uint64_t taken = 0;

		g_array_sort(rings->waiting, compare_waiting);
		if (earliest->time > now)
			return false;
		for (unsigned i = 0; i < CROWD; i++) {
			KerfRing *ring = rings->open[earliest[i].index];
			bool had_ended = kerf_ring_has_ended(ring);

			taken += kerf_ring_drain(&rings->reader, ring, earliest[CROWD].time);
			if (had_ended && kerf_ring_peek(&rings->reader, ring) == UINT64_MAX)
				close_ring(rings, earliest[i].index);
		}
		if (!taken)
			break;
	}
	return true;
}

bool kerf_rings_learn_hooks(KerfRings *rings, GError **error)
{
	return kerf_ids_update(rings->reader.pairings->ids, rings->reader.collector->writer, error);
}

/*
 * Where old events age out, or wait to be merged, no thread may get far ahead of the others: a
 * backlog is then taken in slices of time. Returns the end of this one, or UINT64_MAX for all.
 */
static uint64_t choose_slice(const KerfRings *rings, uint64_t now)
{
	const KerfCollector *collector = rings->reader.collector;
	const KerfManifest *manifest = collector->writer->manifest;
	uint64_t earliest = now, length = collector->clock.hz / SLICES_PER_SECOND;

	if (!manifest->max_size && !manifest->keep_slower_than_ns)
		return UINT64_MAX;
	for (unsigned i = 0; i < rings->open_end; i++)
		if (rings->open[i])
			earliest = MIN(earliest, kerf_ring_peek(&rings->reader, rings->open[i]));
	return earliest + length < now ? earliest + length : UINT64_MAX;
}

/* A thread may be held up in the middle of an event. It is waited for, but not for ever. */
static void advance_horizon(KerfRings *rings, uint64_t time)
{
	const KerfCollector *collector = rings->reader.collector;
	uint64_t least = time - MIN(time, collector->clock.hz);

	for (unsigned i = 0; i < rings->open_end; i++)
		if (rings->open[i] && kerf_ring_is_stalled(rings->open[i]))
			time = MIN(time, rings->open[i]->pairing.track.last_time);
	rings->horizon = MAX(rings->horizon, MAX(time, least));
	kerf_streams_set_horizon(collector->writer->streams, rings->horizon);
}

KerfRingsLoad kerf_rings_drain(KerfRings *rings)
{
	uint64_t now = kerf_clock_now(&rings->reader.collector->clock), until;
	KerfRingsLoad load = KERF_RINGS_IDLE;
	bool has_small_ring = false;

	open_new_rings(rings);
	kerf_ring_reader_update(&rings->reader);
	if (!disperse_crowd(rings))
		return KERF_RINGS_BEHIND;
	until = choose_slice(rings, now);
	rings->has_slices_left = until != UINT64_MAX;
	/* The ended go first: after an exec, the same thread carries on in another ring. */
	for (unsigned i = 0; i < rings->open_end; i++) {
		if (!rings->open[i] || !kerf_ring_has_ended(rings->open[i]))
			continue;
		if (rings->has_slices_left)
			kerf_ring_drain(&rings->reader, rings->open[i], until);
		if (!rings->has_slices_left ||
		    kerf_ring_peek(&rings->reader, rings->open[i]) == UINT64_MAX)
			close_ring(rings, i);
		load = KERF_RINGS_ACTIVE;
	}
	for (unsigned i = 0; i < rings->open_end; i++) {
		KerfRing *ring = rings->open[i];
		uint64_t taken = ring ? kerf_ring_drain(&rings->reader, ring, until) : 0;

		if (taken && taken >= MIN(ring->size / 4, MAX(ring->size / 16, BEHIND_BYTES)))
			load = KERF_RINGS_BEHIND;
		else if (taken)
			load = MAX(load, KERF_RINGS_ACTIVE);
		if (ring && kerf_ring_map_ahead(ring))
			load = KERF_RINGS_BEHIND;
		has_small_ring |= ring && ring->size < ROOMY_BYTES;
	}
	if (load != KERF_RINGS_BEHIND && rings->open_end && !has_small_ring)
		load = KERF_RINGS_ROOMY;
	advance_horizon(rings, MIN(now, until));
	return rings->has_slices_left ? KERF_RINGS_BEHIND : load;
}

uint64_t kerf_rings_get_horizon(const KerfRings *rings)
{
	return rings->horizon;
}

void kerf_rings_start_timing(KerfRings *rings, uint32_t pid)
{
	KerfThreads *threads = rings->reader.collector->threads;

	kerf_threads_start_timing(threads, pid);
	/* A daemon is nobody's descendant any more. */
	for (unsigned i = 0; i < rings->open_end; i++)
		if (rings->open[i] && !rings->open[i]->thread->earlier_cpu_ns)
			kerf_threads_start_timing(threads, rings->open[i]->thread->pid);
}

void kerf_rings_refresh_threads(KerfRings *rings)
{
	unsigned left = rings->reader.collector->perf_times_threads ? 0 : THREADS_PER_REFRESH;

	for (unsigned tried = 0; tried < rings->open_end && left; tried++) {
		KerfRing *ring = rings->open[rings->next_to_refresh++ % rings->open_end];

		if (ring) {
			kerf_thread_refresh(ring->thread);
			left--;
		}
	}
}

void kerf_rings_finish(KerfRings *rings)
{
	do
		kerf_rings_drain(rings);
	while (rings->has_slices_left);
	for (unsigned i = 0; i < rings->open_end; i++)
		if (rings->open[i])
			close_ring(rings, i);
	if (!rings->reader.collector->conductor)
		kerf_ids_store_named(rings->reader.pairings->ids);
}

uint64_t kerf_rings_count_unplaced(const KerfRings *rings)
{
	uint64_t count = rings->reader.collector->link->session->shared->ringless_events;

	return MIN(count, KERF_MAX_DROPS_AT_ONCE) + rings->reader.abandoned_events;
}
