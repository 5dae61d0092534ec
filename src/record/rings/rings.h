/* Drains the threads' rings into the recording. */
#pragma once

#include "record/collector.h"

typedef struct KerfRings KerfRings;

KerfRings *kerf_rings_new(KerfCollector *collector);
void kerf_rings_free(KerfRings *rings);

typedef enum {
	KERF_RINGS_ROOMY, /* all are so large that they can be left for a good while */
	KERF_RINGS_IDLE,
	KERF_RINGS_ACTIVE,
	KERF_RINGS_BEHIND, /* drain again at once */
} KerfRingsLoad;

/* Call it whenever the runtime may have been given a new plan, before the next drain. */
bool kerf_rings_learn_hooks(KerfRings *rings, GError **error);

/* Takes what is there, and frees the rings of threads that have ended. */
KerfRingsLoad kerf_rings_drain(KerfRings *rings);

/* The rings have no more events from before this time. */
uint64_t kerf_rings_get_horizon(const KerfRings *rings);

/* For a late start: CPU time so far, of @pid and all that came of it, does not count. */
void kerf_rings_start_timing(KerfRings *rings, uint32_t pid);

/* Reads the names and CPU times of some of the live threads, in turn. */
void kerf_rings_refresh_threads(KerfRings *rings);

/* The last drain: threads that still run are stored as if they ended with the recording. */
void kerf_rings_finish(KerfRings *rings);

/* Lost events that no gap in a stream accounts for. */
uint64_t kerf_rings_count_unplaced(const KerfRings *rings);
