/* Readings: a thread's running totals, taken just before an event. Recordings use the same ids. */
#pragma once

#include <stdint.h>

#define KERF_MAX_COUNTERS 8
#define KERF_READING_ID_BITS 8 /* of a word whose other bits are the total */

enum kerf_wire_reading {
	/* For --rusage, in this order. The CPU time comes only after a switch, and now and then. */
	KERF_READING_CPU_NS,
	KERF_READING_FAULTS,
	KERF_READING_WAITS,
	KERF_READING_PREEMPTIONS,
	/* For --counters: how long they have been multiplexed out, and then each of them. */
	KERF_READING_UNCOUNTED_NS,
	KERF_READING_COUNTER,
	KERF_READING_COUNT = KERF_READING_COUNTER + KERF_MAX_COUNTERS,
};

static inline uint64_t kerf_wire_pack_reading(unsigned id, uint64_t total)
{
	return total << KERF_READING_ID_BITS | id;
}

static inline unsigned kerf_wire_get_reading_id(uint64_t reading)
{
	return reading % (1u << KERF_READING_ID_BITS);
}

/* By how much a total has grown between two readings of it. */
static inline uint64_t kerf_wire_subtract_readings(uint64_t later, uint64_t earlier)
{
	return (later - earlier) >> KERF_READING_ID_BITS;
}
