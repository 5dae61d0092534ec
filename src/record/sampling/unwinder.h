/* Walks the copy of a stack that came with a perf_event sample. */
#pragma once

#include "record/collector.h"
#include "record/sampling/stacks.h"
#include "target/perf/reader.h"

typedef struct {
	uint32_t pid;
	const KerfSpace *space;         /* as perf_event reported it */
	const KerfSpace *runtime_space; /* which knows the stubs and the thunks; may be NULL */
} KerfUnwindContext;

void kerf_unwind_sample(KerfCollector *collector, KerfUnwindContext context,
			const KerfPerfSample *sample, KerfStack *stack);
