/* The conductor of a causal run: causal.c steers the experiments, and verdict.c explains failure.
 */
#pragma once

#include "base/progress.h"
#include "causal/ledger.h"
#include "causal/slicer.h"
#include "causal/suggest.h"
#include "record/conductor.h"
#include "stats/ratio.h"

typedef struct {
	KerfConductor base;
	const KerfCausalOptions *options;
	KerfAtlas *atlas;
	KerfCensus *census;
	KerfSuggester *suggester;
	KerfProgress *progress;

	/* These are NULL until measuring begins. */
	KerfCollector *collector;
	KerfSlicer *slicer;
	KerfLedger *ledger;

	GArray *block; /* of KerfChoice: what is left to do before the next baseline */
	KerfTreatment treatment;
	uint64_t began_ns, next_plan_ns;
	KerfRatio queued; /* the share of their time for which sampled threads had no CPU */
	unsigned sample_count, known_modules, ready_count;
	bool is_in_whole_slice, has_progress, has_seen_whole_run, is_clear;
	bool has_warned_of_sites, has_warned_of_progress;
} KerfConduct;

/* Warns of what the user may want to stop the run for, each once. */
void kerf_conduct_warn(KerfConduct *conduct, uint64_t elapsed_ns);

/* Whether another run would be of no use, for a reason that the verdict will give. */
bool kerf_conduct_is_hopeless(KerfConduct *conduct);

/* For a run in which measuring never began. Fails, unless the user interrupted it. */
bool kerf_conduct_explain_no_start(const KerfConduct *conduct, GError **error);

/* Adds notes, and fails if nothing could be measured. */
bool kerf_conduct_give_verdict(KerfConduct *conduct, GError **error);
