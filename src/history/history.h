/* The actions of kerf history. Each works on the repository around the current directory. */
#pragma once

#include "history/jobs/workshop.h"
#include "jobs/array.h"

typedef struct {
	const char *const *operands; /* ends with NULL */
	KerfJobOptions jobs;
	const char *commit; /* for add; NULL for HEAD */
	bool is_forced;
	const KerfSlurmOptions *slurm; /* for run; NULL to measure here */
	const char *baseline;          /* with that; or NULL */
} KerfHistoryOptions;

typedef KerfProfile *KerfHistoryAction(const KerfRepository *repository,
				       const KerfHistoryOptions *options, GError **error);

KerfHistoryAction kerf_history_init, kerf_history_run, kerf_history_add, kerf_history_remove,
	kerf_history_status, kerf_history_log, kerf_history_show, kerf_history_sync;

/* Adds the table "profiles", with a row for each of @changes that stores one. */
void kerf_history_list_stored(const GArray *changes, KerfProfile *profile);
