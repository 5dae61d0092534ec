/*
 * Runs one slice after another: applies a speed-up, lets the program settle, and measures from a
 * visit to a visit. It never blocks, so the collector's loop can step it.
 */
#pragma once

#include "record/collector.h"
#include "recording/slice.h"

typedef struct {
	uint32_t target; /* its id in the recording; 0 for a baseline */
	uint64_t places; /* its offset in the session */
	unsigned speedup_pct;
	unsigned stretch; /* how many times longer than usual */
} KerfTreatment;

#define KERF_BASELINE ((KerfTreatment){ .stretch = 1 })

typedef struct KerfSlicer KerfSlicer;

/* Each finished slice is appended to @slices, once for each point. */
KerfSlicer *kerf_slicer_new(KerfCollector *collector, GArray *slices);
void kerf_slicer_free(KerfSlicer *slicer);

uint64_t kerf_slicer_now(const KerfSlicer *slicer);

/* Call it as each run of the program begins. The slicer then waits for progress. */
void kerf_slicer_begin_run(KerfSlicer *slicer);

typedef enum {
	KERF_SLICER_BUSY,
	KERF_SLICER_STARTED,    /* progress has begun in this run */
	KERF_SLICER_CARRIES_ON, /* the same, but runs are so short that they count as one */
	KERF_SLICER_RESUMED,    /* after a stall, which cost the slice that it fell in */
	KERF_SLICER_FINISHED,   /* a slice */
} KerfSlicerNews;

/* After any news, start a slice. Otherwise @idle_ns says how long there is nothing to do. */
KerfSlicerNews kerf_slicer_step(KerfSlicer *slicer, uint64_t *idle_ns);
void kerf_slicer_start(KerfSlicer *slicer, KerfTreatment treatment);

/* At the program's end: keeps the slice if it has seen enough, and says so. */
bool kerf_slicer_finish_early(KerfSlicer *slicer);

/* Takes any speed-up away. */
void kerf_slicer_rest(KerfSlicer *slicer);

/* In place of all that: the rest of this run is one slice, with one visit at @point. */
void kerf_slicer_start_whole(KerfSlicer *slicer, KerfTreatment treatment);
void kerf_slicer_finish_whole(KerfSlicer *slicer, uint32_t point);
