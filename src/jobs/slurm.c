#include "jobs/slurm.h"

#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "jobs/rank.h"
#include "jobs/task.h"

/* Paths come as arguments, so neither the shell nor Slurm's file name patterns read them. */
static const char script[] = "#!/bin/sh\n"
			     "kerf=$1 kind=$2 dir=$3\n"
			     "shift $((3 + SLURM_ARRAY_TASK_ID))\n"
			     "export " KERF_NO_RANKS "=1\n"
			     "exec \"$kerf\" __task \"$kind\" \"$dir/$1\" "
			     ">\"$dir/$1" KERF_TASK_LOG_SUFFIX "\" 2>&1\n";

/* Ctrl-C must not end sbatch between submitting a job and naming it. */
static void leave_group(gpointer unused G_GNUC_UNUSED)
{
	setpgid(0, 0);
}

/* Returns what it printed. A failure's message is its complaint. */
static char *run(GStrvBuilder *words, GError **error)
{
	g_auto(GStrv) argv = g_strv_builder_end(words), environment = g_get_environ();
	g_autofree char *printed = NULL, *complaints = NULL;
	int status;

	/* Defaults such as SQUEUE_PARTITION and SCANCEL_INTERACTIVE would hide the job, or ask. */
	for (guint i = g_strv_length(environment); i--;) {
		g_autofree char *name = g_strndup(environment[i], strcspn(environment[i], "="));

		if (!g_str_equal(argv[0], "sbatch") &&
		    (g_str_has_prefix(name, "SQUEUE_") || g_str_has_prefix(name, "SCANCEL_")))
			environment = g_environ_unsetenv(environment, name);
	}
	if (!g_spawn_sync(NULL, argv, environment, G_SPAWN_SEARCH_PATH, leave_group, NULL, &printed,
			  &complaints, &status, error))
		return NULL;
	if (!status)
		return g_strstrip(g_steal_pointer(&printed));
	(void)kerf_fail(error, "%s", g_strdelimit(g_strstrip(complaints), "\n", ' '));
	return NULL;
}

static bool is_job(const char *text)
{
	return g_regex_match_simple("^[0-9]+(;[^\\s]+)?$", text, 0, 0);
}

char *kerf_slurm_submit(const char *kind, const char *dir, const char *const *names,
			const char *const *sbatch_options, GError **error)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autofree char *path = g_build_filename(dir, "task.sh", NULL),
			*self = g_file_read_link("/proc/self/exe", error),
			*title = g_strconcat("--job-name=kerf-", kind, NULL),
			*range = g_strdup_printf("--array=0-%u", g_strv_length((GStrv)names) - 1),
			*printed = NULL;
	g_autoptr(GError) cause = NULL;
	const char *job;

	if (!self || !kerf_file_write(path, script, strlen(script), error))
		return NULL;
	/* The later option wins, so the user may change the first few. */
	g_strv_builder_add_many(words, "sbatch", title, "--output=/dev/null", NULL);
	if (sbatch_options)
		g_strv_builder_addv(words, (const char **)sbatch_options);
	g_strv_builder_add_many(words, "--parsable", range, path, self, kind, dir, NULL);
	g_strv_builder_addv(words, (const char **)names);
	printed = run(words, &cause);
	/* A site's wrapper may print lines of its own first. */
	job = printed && strchr(printed, '\n') ? strrchr(printed, '\n') + 1 : printed;
	if (job && is_job(job))
		return g_strdup(job);
	(void)kerf_fail(
		error, "cannot submit to Slurm" KERF_CAUSE "%s" KERF_FIX "%s",
		cause ? cause->message : "sbatch named no job",
		cause && cause->domain == G_SPAWN_ERROR
			? "run it where sbatch is in PATH, or leave --slurm out"
		: cause && strstr(cause->message, "array")
			? "ask for fewer tasks than the cluster's MaxArraySize"
			: "check sinfo, and give what the cluster needs with --sbatch-option");
	return NULL;
}

/* Ends with the job's number. */
static void name_job(GStrvBuilder *words, const char *job, const char *option)
{
	g_auto(GStrv) parts = g_strsplit(job, ";", 2);

	if (parts[1])
		g_strv_builder_add_many(words, "--clusters", parts[1], NULL);
	g_strv_builder_add_many(words, option, parts[0], NULL);
}

static bool is_over(const char *state)
{
	static const char *const states[] = { "COMPLETED",     "FAILED",    "CANCELLED",
					      "TIMEOUT",       "NODE_FAIL", "BOOT_FAIL",
					      "OUT_OF_MEMORY", "DEADLINE",  "PREEMPTED",
					      "REVOKED",       NULL };

	return g_strv_contains(states, state);
}

static char *read_queue(const char *printed, KerfStateVisitor *visit, void *data)
{
	g_auto(GStrv) lines = g_strsplit(printed, "\n", -1);
	g_autofree char *reason = NULL;
	unsigned running = 0, waiting = 0;

	for (char **line = lines; *line; line++) {
		g_auto(GStrv) fields = g_strsplit(*line, "|", 3);
		guint64 index;

		if (g_strv_length(fields) < 3)
			continue;
		if (is_over(fields[1]) &&
		    g_ascii_string_to_unsigned(fields[0], 10, 0, G_MAXUINT, &index, NULL))
			visit(index, fields[1], data);
		if (g_str_equal(fields[1], "PENDING") && !waiting++)
			reason = kerf_text_sanitize(fields[2]);
		running += !g_str_equal(fields[1], "PENDING") && !is_over(fields[1]);
	}
	if (waiting)
		return g_strdup_printf("%u running, %u waiting (%s)", running, waiting, reason);
	return running ? g_strdup_printf("%u running", running) : NULL;
}

char *kerf_slurm_ask(const char *job, KerfStateVisitor *visit, void *data)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autoptr(GError) error = NULL;
	g_autofree char *printed = NULL;

	if (!is_job(job))
		return NULL;
	g_strv_builder_add_many(words, "squeue", "--noheader", "--array", "--states=all",
				"--format=%K|%T|%r", NULL);
	name_job(words, job, "--jobs");
	printed = run(words, &error);
	if (printed)
		return read_queue(printed, visit, data);
	/* Slurm forgets a job some minutes after its end. */
	return strstr(error->message, "Invalid job id") ? NULL : kerf_text_sanitize(error->message);
}

bool kerf_slurm_cancel(const char *job, GError **error)
{
	g_autoptr(GStrvBuilder) words = g_strv_builder_new();
	g_autoptr(GError) cause = NULL;
	g_autofree char *printed = NULL;

	g_strv_builder_add(words, "scancel");
	name_job(words, job, "--quiet");
	printed = run(words, &cause);
	return printed ||
	       kerf_fail(error,
			 "cannot cancel Slurm job %s" KERF_CAUSE "%s" KERF_FIX
			 "cancel it with scancel, or run the same command to wait for it",
			 job, cause->message);
}
