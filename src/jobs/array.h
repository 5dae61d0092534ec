/*
 * Work that runs as a Slurm job array. Each task is a file in a shared folder, and leaves its
 * result beside that, so the same command later submits only the tasks that have none.
 */
#pragma once

#include "profile/profile.h"

typedef struct {
	const char *const *sbatch_options; /* ends with NULL, or is NULL */
	const char *dir;                   /* that the nodes share; the array's folder goes in it */
	unsigned (*count_interruptions)(void);
	void (*tell)(const char *text);
} KerfSlurmOptions;

typedef struct {
	char *name;  /* of its files; the same whenever the work is */
	char *label; /* for people */
	GVariant *input;

	GVariant *result; /* or NULL */
	char *node;       /* that gave the result */
	char *state;      /* in which Slurm says that it ended, or NULL */
	bool is_resumed;  /* an earlier run left the result */
} KerfTask;

typedef struct {
	const char *kind;        /* tells the task's process what to do */
	const char *result_type; /* as GVariant spells it */
	GPtrArray *tasks;
	char *dir;
	int lock;
	bool was_interrupted;
} KerfArray;

KerfArray *kerf_array_new(const char *kind, const char *result_type);
void kerf_array_free(KerfArray *array);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfArray, kerf_array_free)

/* Sinks @input. */
void kerf_array_add(KerfArray *array, const char *name, const char *label, GVariant *input);

/*
 * Returns once no task is left in the queue; an interruption cancels them. Tasks that fail are no
 * error. @identity changes with whatever would make an earlier run's results wrong.
 */
bool kerf_array_run(KerfArray *array, const char *identity, const KerfSlurmOptions *options,
		    GError **error);

/* Lends the table tasks, which it adds unless @profile has it. */
KerfTable *kerf_array_get_table(KerfProfile *profile);

/*
 * Fills that table, and adds a note for each failure and the summary's failed_tasks. Call it once
 * the results are safe: if every task gave one, it removes the folder.
 */
void kerf_array_conclude(const KerfArray *array, KerfProfile *profile);
