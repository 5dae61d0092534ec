/* --slurm, for the commands that can spread their work over a cluster. */
#pragma once

#include "cli/option.h"
#include "jobs/array.h"

extern const KerfOptionGroup kerf_slurm_options;

/* Lends them in *@slurm, or NULL without --slurm. */
bool kerf_slurm_get_options(const KerfSlurmOptions **slurm, GError **error);

/* Fails if @profile, which has been shown, tells of tasks that failed. */
bool kerf_slurm_check_tasks(const KerfProfile *profile, GError **error);
