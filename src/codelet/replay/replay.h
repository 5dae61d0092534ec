/* Timing a codelet: repetitions in several fresh processes, every one of them verified. */
#pragma once

#include <sched.h>

#include "codelet/codelet.h"
#include "wire/session.h"

#define KERF_WARMUP_AUTO KERF_WARMUP_COUNT
/* The range of six independent medians holds the true one 97% of the time. */
#define KERF_REPLAY_PROCESSES 6
#define KERF_MAX_REPETITIONS 1000000

/* What is 0 gets a default that suits the codelet. */
typedef struct {
	int warmup; /* an enum kerf_wire_warmup, or KERF_WARMUP_AUTO */
	uint64_t repeat, budget_ns, timeout_ns;
	const struct kerf_wire_settings *counters; /* or NULL */
	/* For an OpenMP region. */
	unsigned threads;
	const cpu_set_t *cpus; /* to which they are pinned in turn; or NULL */
	double tolerance;
} KerfReplayOptions;

typedef struct {
	char *reason; /* NULL if it verified; and otherwise nothing is known of its time */
	enum kerf_wire_warmup warmup;
	double median_ns, low_ns, high_ns; /* the last two are NaN after too few processes */
	unsigned repetitions, processes, threads;
	double difference;                /* the largest that the tolerance let pass */
	double counts[KERF_MAX_COUNTERS]; /* for a repetition */

	double medians_ns[KERF_REPLAY_PROCESSES];
	uint64_t budget_ns, spent_ns;
} KerfReplay;

void kerf_replay_clear(KerfReplay *replay);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfReplay, kerf_replay_clear)

bool kerf_replay(const KerfCodelet *codelet, const KerfReplayOptions *options, KerfReplay *replay,
		 GError **error);

/*
 * One process of that, if another is due, into a @replay that starts out zeroed. Taking codelets in
 * turn spreads each one's processes over the machine's changes of speed.
 */
bool kerf_replay_is_due(const KerfReplayOptions *options, const KerfReplay *replay);
bool kerf_replay_step(const KerfCodelet *codelet, const KerfReplayOptions *options,
		      KerfReplay *replay, GError **error);

/* About what the shortest replay that times it takes. */
uint64_t kerf_replay_estimate_cost(const KerfCodelet *codelet);

/* Tries the warm-ups in turn, in one process. Sets @reason, or else their median times, and last
 * that of a distant trace. */
bool kerf_replay_try_warmups(const KerfCodelet *codelet, uint64_t timeout_ns, double *median_ns,
			     char **reason, GError **error);

/* 100 times the difference, over the larger. */
double kerf_replay_get_error_pct(double first, double second);
