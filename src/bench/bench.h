/* Times one command, or sets several against the first. */
#pragma once

#include "bench/sweep.h"
#include "bench/trial.h"

#define KERF_BENCH_MAX_COMMANDS 100

typedef struct {
	const char *const *commands; /* ends with NULL */
	const char *setup, *prepare; /* or NULL */
	const KerfSweep *sweep;
	KerfMeasuring measuring;
} KerfBenchOptions;

KerfProfile *kerf_bench(const KerfBenchOptions *options, GError **error);
