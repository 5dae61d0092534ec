/* Slurm's own commands. A job is named as sbatch --parsable prints it: ID or ID;CLUSTER. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Submits an array with a task for each of @names, whose files are in @dir. Returns the job. */
char *kerf_slurm_submit(const char *kind, const char *dir, const char *const *names,
			const char *const *sbatch_options, GError **error);

typedef void KerfStateVisitor(unsigned index, const char *state, void *data);

/*
 * Visits the tasks that are over, if Slurm still knows them. Returns a phrase on the others, or
 * NULL if all are. A controller that does not answer may come back, so then they are not.
 */
char *kerf_slurm_ask(const char *job, KerfStateVisitor *visit, void *data);

bool kerf_slurm_cancel(const char *job, GError **error);
