/* Follows perf_event's records: which processes exist, their mappings, samples and stalls. */
#pragma once

#include "record/collector.h"
#include "target/perf/reader.h"

typedef struct KerfSamples KerfSamples;

KerfSamples *kerf_samples_new(KerfCollector *collector, KerfPerf *perf);
void kerf_samples_free(KerfSamples *samples);

/* Stores some of the waiting records. Returns false if there were none. */
bool kerf_samples_drain(KerfSamples *samples);
/* Drains up to @time if it can, and returns the time before which it has taken everything. */
uint64_t kerf_samples_catch_up(KerfSamples *samples, uint64_t time);

/* Stops sampling and stores the rest. */
void kerf_samples_finish(KerfSamples *samples);
