/* Runs commands one at a time, through kerf-launcher and in its process group. */
#pragma once

#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct KerfLauncher KerfLauncher;

typedef struct {
	const char *command;   /* as the user wrote it */
	const char *directory; /* NULL for this one */
	const cpu_set_t *cpus; /* or NULL */
	bool is_timed;         /* then nobody reads its stdout */
	bool has_results;      /* on its stdout */
	bool is_watched;       /* for threads, which disturbs it */
} KerfLaunch;

typedef struct {
	uint64_t wall_ns, user_ns, system_ns, peak_rss_bytes;
	int status; /* as a shell gives it */
	int error;  /* the errno if it could not start */
	int cpu;
	bool is_parallel; /* it was watched, and had several threads or processes side by side */
	bool is_cut;      /* by the deadline or Ctrl-C; it may not have started */
} KerfOutcome;

/* Runs get Kerf's stdin, rewound, if @shares_input and that is a file. Else they get /dev/null. */
KerfLauncher *kerf_launcher_new(bool shares_input, bool shows_output, GError **error);
/* Ends what the commands have left in the background. */
void kerf_launcher_free(KerfLauncher *launcher);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfLauncher, kerf_launcher_free)

/* On the monotonic clock; UINT64_MAX for none. */
void kerf_launcher_set_deadline(KerfLauncher *launcher, uint64_t deadline);

/* Shows @activity, or with NULL nothing, on the progress line while a run lasts. It is borrowed. */
void kerf_launcher_set_activity(KerfLauncher *launcher, const char *activity);

/* A run that fails is no error here. */
bool kerf_launcher_run(KerfLauncher *launcher, KerfLaunch launch, KerfOutcome *outcome,
		       GError **error);

/* Fails, with the end of what it printed, unless the last run succeeded or was cut. */
bool kerf_launcher_check(const KerfLauncher *launcher, const char *command,
			 const KerfOutcome *outcome, GError **error);

/* Both of those, for a command that is not measured. Being cut is a failure too. */
bool kerf_launcher_do(KerfLauncher *launcher, const char *command, const char *directory,
		      GError **error);

/* Lends the path of a file with the last results. */
const char *kerf_launcher_get_results(const KerfLauncher *launcher);
