/* What steers a causal run while the collector sees it through. All calls are from its loop. */
#pragma once

#include "record/collector.h"
#include "record/record.h"
#include "record/sampling/stacks.h"

struct KerfConductor {
	/* Measuring begins, in each run of the program. */
	void (*begin_run)(KerfConductor *conductor, KerfCollector *collector);
	/* Returns how many nanoseconds there is nothing to do. */
	uint64_t (*step)(KerfConductor *conductor);
	void (*take_sample)(KerfConductor *conductor, const KerfThread *thread,
			    const KerfSpace *space, const KerfStack *stack,
			    struct kerf_wire_sample sample);
	/* @is_whole is false if the run failed, or was cut short. */
	void (*end_run)(KerfConductor *conductor, bool is_whole);
	/* The last call. It fails if the runs gave no answer. */
	bool (*finish)(KerfConductor *conductor, KerfCollector *collector, GError **error);

	bool needs_reruns; /* one run would tell it nothing */
	bool has_enough;   /* it needs no more of this run, nor another */
};
