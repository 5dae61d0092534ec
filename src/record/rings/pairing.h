/*
 * Matches a thread's exits to its entries by their stack pointers, and stores them well nested.
 *
 * A call that is passed over (by longjmp, or because the thread moved to a coroutine's stack) is
 * stored as left, and is parked in case it returns after all.
 */
#pragma once

#include "record/rings/ids.h"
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
	KerfIds *ids;
	GHashTable *parked; /* GArray of calls that share an exit, by pid and stack pointer */
} KerfPairings;

typedef struct {
	KerfTrack track;
	KerfOpenCall *top; /* @calls, which is no call, when none is open */
	KerfOpenCall *calls, *last;
	KerfPairings *shared;
} KerfPairing;

/* Takes over @ids. */
KerfPairings *kerf_pairings_new(KerfIds *ids);
void kerf_pairings_free(KerfPairings *pairings);

void kerf_pairing_init(KerfPairing *pairing, KerfPairings *shared, KerfStreams *streams,
		       uint32_t pid, uint32_t tid);
/* Stores the open calls as left at @time, and closes the track. */
void kerf_pairing_finish(KerfPairing *pairing, uint64_t time);

/* The general forms. They fail if the number is no such hook's. */
bool kerf_pairing_enter(KerfPairing *pairing, uint32_t tag, uint32_t sp, uint64_t time,
			uint64_t argument);
void kerf_pairing_exit(KerfPairing *pairing, uint32_t sp, uint64_t time);
void kerf_pairing_unwind(KerfPairing *pairing, uint64_t time);
bool kerf_pairing_enter_scope(KerfPairing *pairing, uint32_t number, uint32_t sp, uint64_t time);
void kerf_pairing_exit_scope(KerfPairing *pairing, uint64_t token, uint64_t time);
bool kerf_pairing_add_probe(KerfPairing *pairing, uint32_t number, uint64_t time, uint64_t value);
/* Forgets the open calls, whose exits may be among the @count dropped until @time. */
void kerf_pairing_add_gap(KerfPairing *pairing, uint64_t time, uint64_t count);

/*
 * Takes ordinary entries, exits and probes from the start of @slots, zeroing their tags, and
 * returns how many. It stops at any other record, and at a time that steps back or reaches
 * @time_limit.
 */
size_t kerf_pairing_take_plain(KerfPairing *pairing, struct kerf_wire_slot *slots, size_t count,
			       uint64_t time_limit);
