/* Follows all threads of a program and its children, counts calls, and takes those that are wished.
 */
#pragma once

#include "codelet/capture/capture.h"
#include "codelet/capture/sights.h"
#include "codelet/capture/take.h"

typedef enum {
	KERF_CATCH_AWAITED,
	KERF_CATCH_TIMING, /* it is taken, and the calls after it are being timed */
	KERF_CATCH_TAKEN,
	KERF_CATCH_OVER, /* saved or missed */
} KerfCatchState;

typedef struct {
	KerfWish *wish;
	KerfQuarry *quarry;
	KerfCatchState state;
	KerfTake take;
	pid_t tid;
	uint64_t taken_at_ns;
	GArray *earlier_ns, *later_ns; /* double: the times of the calls around it */
} KerfCatch;

typedef struct {
	const KerfCaptureOptions *options;
	KerfModules *modules;
	GPtrArray *quarries;
	KerfCatch *catches;
	size_t catch_count;
	bool lacks_breakpoints;

	KerfProcess *program;
	GHashTable *threads;
	bool is_counting, is_taking;
	uint64_t stop_ns;
} KerfHunt;

KerfHunt *kerf_hunt_new(const KerfCaptureOptions *options, KerfWish *wishes, size_t count,
			GError **error);
void kerf_hunt_free(KerfHunt *hunt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfHunt, kerf_hunt_free)

/* Call it before @program is released. Sets errno on failure. */
bool kerf_hunt_seize(KerfHunt *hunt, KerfProcess *program);
void kerf_hunt_start_counting(KerfHunt *hunt);

/* Serves one stop, if it comes within @timeout_ns. Returns false once there is nothing to wait for.
 */
bool kerf_hunt_step(KerfHunt *hunt, uint64_t timeout_ns);

/* Lets the program run on by itself. */
void kerf_hunt_leave(KerfHunt *hunt);
