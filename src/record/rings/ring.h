/* Reads one thread's ring into the recording. The program may have written anything to it. */
#pragma once

#include "record/collector.h"
#include "record/rings/pairing.h"
#include "record/sampling/stacks.h"

/* More drops than this in one step is no count that a program could reach. */
#define KERF_MAX_DROPS_AT_ONCE (UINT64_C(1) << 44)

/* What all rings are read with. */
typedef struct {
	KerfCollector *collector;
	KerfPairings *pairings;
	uint64_t time_limit; /* no real event can be this late yet */
	uint64_t abandoned_events;
	KerfStack stack;
} KerfRingReader;

typedef struct {
	struct kerf_wire_ring *shared;
	uint8_t *data;
	uint64_t size, tail;
	uint64_t dropped_events, dropped_samples; /* of the ring's totals, those accounted for */
	uint64_t stalled_at, stalled_since;       /* at a record that is not yet committed */
	uint64_t abandoned_end;                   /* of the last one that was given up on */
	uint64_t mapped;
	bool is_out_of_reach; /* of process_vm_readv */
	KerfThread *thread;
	const KerfSpace *space;
	KerfPairing pairing;
} KerfRing;

/* Call it before each round of reading. */
void kerf_ring_reader_update(KerfRingReader *reader);

KerfRing *kerf_ring_open(KerfRingReader *reader, unsigned index);

bool kerf_ring_has_ended(const KerfRing *ring);
/* Whether the last drain stopped at a record that its thread had yet to finish. */
bool kerf_ring_is_stalled(const KerfRing *ring);
/* The time of the first waiting record, or UINT64_MAX. */
uint64_t kerf_ring_peek(const KerfRingReader *reader, const KerfRing *ring);

/* Takes the records up to @horizon, a time. Returns how many bytes that was. */
uint64_t kerf_ring_drain(KerfRingReader *reader, KerfRing *ring, uint64_t horizon);

/* Takes the rest, and frees @ring. If its thread has ended, another may then claim it. */
void kerf_ring_close(KerfRingReader *reader, KerfRing *ring);
