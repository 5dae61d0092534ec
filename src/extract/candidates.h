/* Finds the candidate regions in a program's samples, and how they lie in each other. */
#pragma once

#include "extract/extract.h"
#include "extract/plan.h"
#include "recording/recording.h"

/* A stack on which a region has been seen. */
typedef struct {
	guint region;
	uint64_t inside; /* a bit for each region that it was calling */
	uint64_t samples;
} KerfSighting;

/* Adds them to @plan, and returns their KerfSighting. */
GArray *kerf_candidates_find(const KerfRecording *samples, const KerfExtractOptions *options,
			     KerfPlan *plan, GError **error);
