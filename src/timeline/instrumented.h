/*
 * LTTng's function tracing, from programs built with -finstrument-functions: tells its entries and
 * exits from other events, and names their addresses by following the trace's list of modules.
 */
#pragma once

#include "recording/source/source.h"
#include "timeline/callees.h"

typedef enum {
	KERF_STEP_OTHER,
	KERF_STEP_ENTER,
	KERF_STEP_EXIT,
} KerfStep;

typedef struct KerfInstrumented KerfInstrumented;

/* @callees must outlive the result. */
KerfInstrumented *kerf_instrumented_new(KerfCallees *callees);
void kerf_instrumented_free(KerfInstrumented *instrumented);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfInstrumented, kerf_instrumented_free)

/* Give it every event, in order. Lends the function in @callee; an exit may have none. */
KerfStep kerf_instrumented_take(KerfInstrumented *instrumented, const KerfSourceEvent *event,
				KerfCallee **callee);
