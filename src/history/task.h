/* One task of kerf history run --slurm: a commit, measured in turns with the baseline. */
#pragma once

#include "history/jobs/workshop.h"
#include "jobs/task.h"

/* For each job: its name, its settings, and the baseline's and the commit's profiles; or why not.
 */
#define KERF_HISTORY_RESULT_TYPE "a(ayayayayay)"

/* Floating. */
GVariant *kerf_history_task_pack(const char *baseline, const char *commit, const char *const *jobs,
				 const KerfMeasuring *measuring);

extern const KerfTaskKind kerf_history_task;
