/* What a hunt knows of each thread, and its tripwires. */
#pragma once

#include "codelet/capture/hunt.h"
#include "codelet/capture/ptrace/return.h"

/* So many calls before a wished one are timed, and so many after it. */
#define KERF_NEIGHBOURS 7

/* What the threads of a process share, until its next exec. */
typedef struct {
	KerfSights sights;
	uint64_t thread_count;
} KerfFamily;

typedef struct {
	uint64_t calls;
	uint64_t timed[KERF_NEIGHBOURS], timed_ns[KERF_NEIGHBOURS]; /* the last calls that were */
} KerfCallCount;

typedef struct {
	pid_t tid, pid;
	uint64_t ordinal;
	KerfFamily *family;
	KerfSights sights; /* for which its wires are set */
	KerfTripwire wires[KERF_TRIPWIRES];
	KerfCallCount tallies[KERF_TRIPWIRES]; /* by quarry */

	/* The call that is being timed. */
	KerfReturn watch;
	const KerfQuarry *timed_quarry;
	uint64_t timed_call, timed_from_ns;
} KerfHunted;

void kerf_hunted_free(KerfHunted *thread);

/* Lends the thread @tid, which may be new. */
KerfHunted *kerf_roster_get(KerfHunt *hunt, pid_t tid);
/* Likewise, for one that has just run another program, and is all that is left of its process. */
KerfHunted *kerf_roster_renew(KerfHunt *hunt, pid_t tid);
/* Forgets those that have ended, but for @kept, which may be NULL. */
void kerf_roster_reap(KerfHunt *hunt, const KerfHunted *kept);
/* The pid_t of the others in its process. */
GArray *kerf_hunted_list_siblings(const KerfHunt *hunt, const KerfHunted *thread);

KerfCallCount *kerf_hunted_get_tally(const KerfHunt *hunt, KerfHunted *thread,
				     const KerfQuarry *quarry);
bool kerf_hunted_may_serve(const KerfHunted *thread, const KerfCatch *catch);
/* The next call of @quarry at which it must stop, or 0. */
uint64_t kerf_hunted_find_next_stop(const KerfHunt *hunt, KerfHunted *thread,
				    const KerfQuarry *quarry, uint64_t from);

/* Counts its calls up to @stop. Returns the spot at which it has just arrived, or NULL. */
const KerfSpot *kerf_hunted_count_calls(KerfHunt *hunt, KerfHunted *thread, const KerfStop *stop);
/* These need it stopped, and its calls counted. */
void kerf_hunted_set_wires(KerfHunt *hunt, KerfHunted *thread);
void kerf_hunted_clear_wires(KerfHunted *thread);
