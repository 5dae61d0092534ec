/*
 * A causal experiment, as all processes of a run share it. docs/causal.md explains the method.
 *
 * Times are nanoseconds on the events' clock. Each thread has a delay, the time that it has paused
 * or been credited with, and its virtual time is the real time less that.
 */
#pragma once

#include <stdbool.h>

#include "wire/range.h"
#include "wire/ring.h"

#define KERF_MAX_POINTS 32
#define KERF_MAX_POINT_HOOKS 4096
#define KERF_WAKE_SLOTS 256
#define KERF_ENDPOINT_BITS (1 << 22)
#define KERF_TICK_SHIFT 32

/* A place is an instruction in any process: its module's number, and its address in the file. */
static inline uint64_t kerf_wire_place(uint32_t module, uint64_t address)
{
	return (uint64_t)module << 44 | (address & ((UINT64_C(1) << 44) - 1));
}

/* In order, and not overlapping. */
struct kerf_wire_places {
	uint64_t count;
	struct kerf_wire_range ranges[];
};

static inline bool kerf_wire_places_hold(const struct kerf_wire_places *places, uint64_t place)
{
	uint64_t low = 0, high = places ? places->count : 0;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (place < places->ranges[middle].start)
			high = middle;
		else if (place >= places->ranges[middle].end)
			low = middle + 1;
		else
			return true;
	}
	return false;
}

/* What a hook does at the points whose bits are set. */
struct kerf_wire_role {
	uint32_t visits, arrivals;
	uint32_t departures, later_departures; /* the second at the end of its call or scope */
	uint32_t on_one_thread;                /* a departure needs an arrival before it */
	uint32_t scope_token;
};

/* Sums over all threads. */
struct kerf_wire_totals {
	_Atomic uint64_t work_ns;   /* on a CPU, and not idle */
	_Atomic uint64_t target_ns; /* with the target on the stack */
	_Atomic uint64_t paused_ns;
};

/* One point, as seen by the threads that have had one ring. */
struct kerf_wire_visits {
	_Atomic uint64_t version;      /* odd while the rest changes */
	uint64_t arrivals, departures; /* a plain visit is a departure */
	uint64_t latency_ns;           /* the departures' virtual times less the arrivals' */
	uint64_t last_arrival_ns;      /* virtual */
	/* At the last departure. */
	uint64_t real_ns, virtual_ns;
	uint64_t work_ns, target_ns, paused_ns;
};

struct kerf_wire_worker {
	_Alignas(KERF_CACHE_LINE) _Atomic uint32_t is_runnable;
	struct kerf_wire_visits points[KERF_MAX_POINTS];
};

/* What a thread leaves for those that it wakes. */
struct kerf_wire_wake {
	_Alignas(KERF_CACHE_LINE) _Atomic uint64_t time_ns;
	_Atomic uint64_t delay_ns;
};

/* The program adds to the first of each pair, as coz.h has it. */
struct kerf_wire_coz_point {
	_Alignas(KERF_CACHE_LINE) _Atomic uint64_t arrivals[2];
	_Atomic uint64_t departures[2];
	_Atomic uint64_t saved_ns; /* the delays, each times the number then in flight */
};

enum kerf_wire_coz_type {
	KERF_COZ_THROUGHPUT = 1,
	KERF_COZ_BEGIN,
	KERF_COZ_END,
};

struct kerf_wire_causal {
	/* Kerf writes these. The places are offsets in the session, or 0. */
	_Atomic uint32_t slice; /* a futex, on which threads pause */
	_Atomic uint32_t speedup_pct;
	_Atomic uint64_t target;
	_Atomic uint64_t idle, idle_if_innermost;
	_Atomic uint64_t began_ns;
	_Atomic uint64_t least_delay_ns; /* what earlier slices asked for is not owed any more */
	_Atomic uint32_t coz_latencies;  /* a bit for each such point */
	uint64_t tick_ns;                /* shifted left by KERF_TICK_SHIFT */

	_Alignas(KERF_APART) _Atomic uint64_t delay_ns; /* that every thread must reach */
	_Alignas(KERF_APART) struct kerf_wire_totals totals;

	struct kerf_wire_wake by_address[KERF_WAKE_SLOTS];
	struct kerf_wire_wake any_futex, any_channel, birth, death;
	/* The ends of pipes and sockets that the run's own processes hold. */
	_Atomic uint8_t endpoints[KERF_ENDPOINT_BITS / 8];

	struct kerf_wire_role roles[KERF_MAX_POINT_HOOKS];
	struct kerf_wire_coz_point coz_points[KERF_MAX_POINTS];
	struct kerf_wire_worker workers[KERF_RING_COUNT]; /* by ring; their counts only grow */
};

static inline uint64_t kerf_wire_ticks_to_ns(uint64_t ticks, uint64_t tick_ns)
{
	return (uint64_t)((unsigned __int128)ticks * tick_ns >> KERF_TICK_SHIFT);
}
