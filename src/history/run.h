/* What kerf history run shares between measuring here and through Slurm. */
#pragma once

#include "history/history.h"

#define KERF_ALL_STORED_NOTE "all of those were stored already; --force measures them again"

/* All that bears on what the job's figures mean. */
char *kerf_history_describe_settings(const KerfWorkshop *workshop, const KerfConfigJob *job);

/* "COMMIT JOB SETTINGS" for those of @entries that are from @machine, with the first of each. */
GHashTable *kerf_history_index_stored(const GArray *entries, const char *machine);
char *kerf_history_make_key(const char *commit, const char *job, const char *settings);

/*
 * Measures @job in @count @builds in turns, with one of @shares of the budget. Returns a profile
 * for each build.
 */
GPtrArray *kerf_history_measure(KerfWorkshop *workshop, const KerfConfigJob *job,
				KerfBuild *const *builds, unsigned count, unsigned shares,
				GError **error);

/* Adds what it stored of @commits, which are oldest first, to @result. */
bool kerf_history_spread(KerfWorkshop *workshop, const char *const *commits,
			 const KerfHistoryOptions *options, KerfProfile *result, GError **error);
