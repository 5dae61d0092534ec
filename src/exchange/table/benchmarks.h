/* The JSON of hyperfine and of Google Benchmark, as the tables "runs" and "results". */
#pragma once

#include "profile/runs.h"

typedef struct KerfBenchmarks KerfBenchmarks;

bool kerf_benchmarks_recognise(const char *start);

/* Pools files into @profile, which must outlive it. */
KerfBenchmarks *kerf_benchmarks_new(KerfProfile *profile);
void kerf_benchmarks_free(KerfBenchmarks *all);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfBenchmarks, kerf_benchmarks_free)

/* What follows the JSON is ignored. An error names no file. */
bool kerf_benchmarks_read(KerfBenchmarks *benchmarks, const char *text, GError **error);

/* Adds the tables and a headline. The summary's "failed_runs" counts what has no time. */
void kerf_benchmarks_finish(KerfBenchmarks *all);
