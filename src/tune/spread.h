/* Contests as a Slurm job array. Each task races some variants against the original on its node. */
#pragma once

#include "jobs/array.h"
#include "jobs/task.h"
#include "tune/contest.h"

/* Leaves each KerfContest of @contests as kerf_contest_run() would. */
bool kerf_contests_spread(GArray *contests, unsigned threads, const KerfSlurmOptions *slurm,
			  KerfProfile *profile, GError **error);

extern const KerfTaskKind kerf_tune_task;
