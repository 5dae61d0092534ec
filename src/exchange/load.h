/* The one loader for whatever a command may be given in place of a profile. */
#pragma once

#include "analysis/each/subject.h"
#include "exchange/input.h"

/* Whether @path is for kerf_inputs_open(), and not a file of sums. It does not drain a pipe. */
bool kerf_load_finds_events(const char *path, const KerfInputOptions *reading);

/*
 * @paths, which ends with NULL, are recordings, traces and logs to pool, files of causal
 * experiments to pool, files of tables or of folded stacks to pool, or one saved profile.
 */
KerfProfile *kerf_load(const char *const *paths, const KerfInputOptions *reading,
		       const KerfReportOptions *options, GError **error);

/* The same for one @path, of which nothing is read until it is needed. It borrows its arguments. */
KerfSubject *kerf_load_lazily(const char *path, const KerfInputOptions *reading,
			      const KerfReportOptions *options, GError **error);
