/*
 * The transactions that have begun and not ended. Each is on a thread, whose innermost one gets its
 * events, or parked under a key, or for a moment both.
 */
#pragma once

#include "timeline/txn/stalls.h"
#include "timeline/txn/usage.h"

typedef struct KerfStrand KerfStrand;

/* A time that a transaction spent on one thread. */
typedef struct {
	uint32_t tid;
	uint64_t from_ns, to_ns;
} KerfStay;

typedef struct {
	KerfTransaction transaction; /* first, so that a visitor can get from it to the rest */
	uint32_t option;
	int call_depth; /* of the call whose return matters to it; INT_MIN if none does */
	bool is_ending; /* that return ends it */
	bool was_resumed;
	bool was_cut; /* by a gap on its thread, in which it may have ended */

	KerfStrand *strand;
	uint64_t placed_ns;
	GArray *stays; /* of KerfStay: those that are over, if the flight keeps them */
	uint32_t first_step_there;
	/* If not 0, later steps are its own only if it ends on this thread before another begins.
	 */
	uint32_t sure_steps;
	uint64_t sure_events;

	uint32_t key_option;
	uint64_t key;
	GList parking; /* its data is NULL unless it is parked */
} KerfOpen;

/* A thread. */
struct KerfStrand {
	uint32_t pid, tid;
	KerfOpen *top;
	GPtrArray *stack; /* of KerfOpen, outermost first */
	guint stack_room;
	int call_depth;  /* counts only the calls that bound transactions */
	uint64_t strays; /* since its last transaction: an end without a beginning claims them */
	unsigned late_returns; /* of calls whose transaction another thread has taken up already */
	KerfStalls stalls;
	KerfUsage usage;
};

typedef struct {
	uint64_t intact, incomplete, stray;
} KerfEventFates;

typedef void (*KerfTransactionVisitor)(KerfTransaction *transaction, void *data);

typedef struct {
	KerfEventFates fates;
	KerfTransactionVisitor visit;
	void *data;
	GHashTable *strands, *parked;
	GHashTable *gap_ends; /* by pid */
	GQueue parking_order;
	GPtrArray *spare;
	guint spare_room;
	bool keeps_stays;
	/* Outside these times some threads' events are missing, so a key may be another's. */
	uint64_t whole_from_ns, whole_until_ns;
} KerfFlight;

void kerf_flight_init(KerfFlight *flight, KerfTransactionVisitor visit, void *data);
/* Visits all that are open, as broken, and frees everything. The fates stay. */
void kerf_flight_finish(KerfFlight *flight);

KerfStrand *kerf_flight_get_strand(KerfFlight *flight, uint32_t pid, uint32_t tid);

/* Starts one on @strand at @point. */
KerfOpen *kerf_flight_begin(KerfFlight *flight, KerfStrand *strand, uint32_t name, KerfPoint point,
			    uint64_t ns);
/* The same for one whose beginning is missing. If @began_here, the thread's strays were its. */
KerfOpen *kerf_flight_begin_broken(KerfFlight *flight, KerfStrand *strand, uint32_t name,
				   uint64_t ns, bool began_here);
/* Visits it, and makes @open invalid. */
void kerf_flight_end(KerfFlight *flight, KerfOpen *open, uint64_t ns);

/* Moves it to @strand, from wherever it is. */
void kerf_flight_attach(KerfFlight *flight, KerfOpen *open, KerfStrand *strand, uint64_t ns);
void kerf_flight_detach(KerfFlight *flight, KerfOpen *open, uint64_t ns);

/* One that was there under the same key has lost its end. */
void kerf_flight_park(KerfFlight *flight, KerfOpen *open, uint32_t option, uint64_t key,
		      uint64_t ns);
/* NULL if there is none. */
KerfOpen *kerf_flight_unpark(KerfFlight *flight, uint32_t pid, uint32_t option, uint64_t key);

/* Events of @strand are lost from now until @until_ns. */
void kerf_flight_cut(KerfFlight *flight, KerfStrand *strand, uint64_t until_ns);
