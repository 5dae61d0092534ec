/*
 * Matches a thread's exits to its entries by their stack pointers, and stores them well nested.
 *
 * A call that is passed over (by longjmp, or because the thread moved to a coroutine's stack) is
 * stored as left, and is parked in case it returns after all.
 */
#pragma once

#include "record/namer.h"
#include "recording/track.h"
#include "wire/ring.h"

/* A call this far or further below the stack pointer is on some other stack, and still open. */
#define KERF_OTHER_STACK_BYTES (8u << 20)

typedef struct {
	uint32_t sp;
	uint32_t hook; /* the stored id; 0 for the second half of a split function */
	uint64_t entered;
} KerfOpenCall;

/* What all threads share. */
typedef struct {
	const KerfPlanner *planner;
	KerfNamer *namer;
	GArray *ids;        /* uint32_t: stored ids, by the runtime's; 0 until first used */
	GArray *plain_ids;  /* the same, less those that need the general path */
	GArray *by_id;      /* uint32_t: the runtime's ids, by stored id */
	GHashTable *parked; /* GArray of calls that share an exit, by pid and stack pointer */
} KerfPairings;

typedef struct {
	KerfTrack track;
	KerfOpenCall *top; /* @calls, which is no call, when none is open */
	KerfOpenCall *calls, *last;
	KerfPairings *shared;
} KerfPairing;

KerfPairings *kerf_pairings_new(const KerfPlanner *planner, KerfNamer *namer);
void kerf_pairings_free(KerfPairings *pairings);
/* Stores the functions that the user named exactly, so that those never called still show. */
void kerf_pairings_store_named(KerfPairings *pairings);

void kerf_pairing_init(KerfPairing *pairing, KerfPairings *shared, KerfStreams *streams,
		       uint32_t pid, uint32_t tid);
/* Stores the open calls as left at @time, and closes the track. */
void kerf_pairing_finish(KerfPairing *pairing, uint64_t time);

/* The general forms. Entering fails if @tag names no hook. */
bool kerf_pairing_enter(KerfPairing *pairing, uint32_t tag, uint32_t sp, uint64_t time,
			uint64_t argument);
void kerf_pairing_exit(KerfPairing *pairing, uint32_t sp, uint64_t time);
void kerf_pairing_unwind(KerfPairing *pairing, uint64_t time);
/* Forgets the open calls, whose exits may be among the @count that were dropped. */
void kerf_pairing_add_gap(KerfPairing *pairing, uint64_t time, uint64_t count);

/*
 * Takes ordinary entries and exits from the start of @slots, zeroing their tags, and returns how
 * many. It stops at any other record, and at a time that steps back or reaches @time_limit.
 */
size_t kerf_pairing_take_plain(KerfPairing *pairing, struct kerf_wire_slot *slots, size_t count,
			       uint64_t time_limit);
