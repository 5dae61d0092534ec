/* The progress points of a causal run: which hooks serve them, and what they have counted. */
#pragma once

#include "target/plan/planner.h"
#include "target/session.h"

typedef struct {
	char *name;
	bool is_latency;
	bool is_coz; /* it has only counts, and no times */
} KerfProgressPoint;

typedef struct {
	KerfProgressPoint all[KERF_MAX_POINTS];
	unsigned count;

	KerfSession *session;
	const KerfPlanner *planner;
	KerfNotes *notes;
	unsigned known_hooks;
} KerfPoints;

/* A point as of its last departure. Only differences between two readings mean anything. */
typedef struct {
	uint64_t visits;
	uint64_t real_ns, virtual_ns;
	uint64_t work_ns, target_ns, paused_ns;
	int64_t in_flight;
	uint64_t latency_ns; /* the number in flight, integrated over virtual time */
} KerfPointReading;

/* The arguments must outlive the result. */
KerfPoints *kerf_points_new(KerfSession *session, const KerfPlanner *planner, KerfNotes *notes);
void kerf_points_free(KerfPoints *points);

/* Call it after each new plan, before the runtime gets that. */
void kerf_points_learn_hooks(KerfPoints *points);

/* Returns the point's index, or -1. */
int kerf_points_add_coz(KerfPoints *points, const char *name, uint64_t type);

/* The totals as of @now_ns, with no visits. */
KerfPointReading kerf_points_read_totals(const KerfPoints *points, uint64_t now_ns);

/*
 * A point of coz.h is read as of @now_ns. Its latency lacks the integral over real time, which the
 * caller must add.
 */
KerfPointReading kerf_points_read(const KerfPoints *points, unsigned index, uint64_t now_ns);
