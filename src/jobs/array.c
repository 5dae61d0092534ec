#include "jobs/array.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/progress.h"
#include "jobs/slurm.h"
#include "jobs/task.h"

#define DIGEST_LENGTH 12
#define MAX_JOB_BYTES 256
#define TICK_US 50000
/* The controller is asked ever more rarely, since all of the cluster's users share it. */
#define FIRST_GAP_US 200000
#define LONGEST_GAP_US 30000000
#define WAIT_PER_GAP 10

KerfArray *kerf_array_new(const char *kind, const char *result_type)
{
	return g_memdup2(&(KerfArray){ kind, result_type, g_ptr_array_new(), .lock = -1 },
			 sizeof(KerfArray));
}

void kerf_array_free(KerfArray *array)
{
	if (!array)
		return;
	for (guint i = 0; i < array->tasks->len; i++) {
		KerfTask *task = array->tasks->pdata[i];

		g_free(task->name);
		g_free(task->label);
		g_variant_unref(task->input);
		g_clear_pointer(&task->result, g_variant_unref);
		g_free(task->node);
		g_free(task->state);
		g_free(task);
	}
	if (array->lock >= 0)
		close(array->lock);
	g_ptr_array_unref(array->tasks);
	g_free(array->dir);
	g_free(array);
}

void kerf_array_add(KerfArray *array, const char *name, const char *label, GVariant *input)
{
	KerfTask task = { g_strdup(name), g_strdup(label), .input = g_variant_ref_sink(input) };

	g_ptr_array_add(array->tasks, g_memdup2(&task, sizeof(task)));
}

static bool claim_folder(KerfArray *array, const char *identity, const char *parent, GError **error)
{
	g_autofree char *versioned = g_strconcat(KERF_VERSION " ", identity, NULL);
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, versioned, -1);
	g_autofree char *path =
		g_strdup_printf("%s/kerf-%s-%.*s", parent, array->kind, DIGEST_LENGTH, digest);

	array->dir = g_canonicalize_filename(path, NULL);
	array->lock = g_mkdir_with_parents(array->dir, 0700) < 0
			      ? -1
			      : open(array->dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (array->lock < 0)
		return kerf_fail(error,
				 "cannot make %s: %s" KERF_FIX
				 "name a folder that the nodes share, with --slurm-dir",
				 array->dir, g_strerror(errno));
	return flock(array->lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
	       kerf_fail(error, "another kerf is running these tasks, in %s" KERF_FIX "wait for it",
			 array->dir);
}

/* Returns the tasks that still have no result. */
static GPtrArray *collect(KerfArray *array)
{
	/* Opening it makes NFS forget which names were absent. */
	g_autoptr(GDir) listing = g_dir_open(array->dir, 0, NULL);
	GPtrArray *left = g_ptr_array_new();

	for (guint i = 0; i < array->tasks->len; i++) {
		KerfTask *task = array->tasks->pdata[i];
		g_autofree char *stem = g_build_filename(array->dir, task->name, NULL);

		if (listing && !task->result)
			task->result = kerf_task_read_result(stem, array->result_type, &task->node);
		if (!task->result)
			g_ptr_array_add(left, task);
	}
	return left;
}

static guint count_left(KerfArray *array)
{
	g_autoptr(GPtrArray) left = collect(array);

	return left->len;
}

static void take_state(unsigned index, const char *state, void *data)
{
	const GPtrArray *submitted = data;
	KerfTask *task = index < submitted->len ? submitted->pdata[index] : NULL;

	if (task) {
		g_free(task->state);
		task->state = g_strdup(state);
	}
}

static bool follow(KerfArray *array, const char *job, GPtrArray *submitted,
		   const KerfSlurmOptions *options, GError **error)
{
	g_autoptr(KerfProgress) progress = kerf_progress_new("waiting for Slurm", 0);
	g_autofree char *line = NULL;
	int64_t began_us = g_get_monotonic_time(), next_us = 0;

	for (; !options->count_interruptions(); g_usleep(TICK_US)) {
		int64_t waited_us = g_get_monotonic_time() - began_us;

		if (waited_us >= next_us) {
			g_autofree char *news = kerf_slurm_ask(job, take_state, submitted);
			guint left = count_left(array);

			if (!news || !left)
				return true;
			g_free(line);
			line = g_strdup_printf("%u of %u tasks are done; %s",
					       array->tasks->len - left, array->tasks->len, news);
			next_us = waited_us +
				  CLAMP(waited_us / WAIT_PER_GAP, FIRST_GAP_US, LONGEST_GAP_US);
		}
		kerf_progress_show(progress, line);
	}
	array->was_interrupted = true;
	return kerf_slurm_cancel(job, error);
}

/* That of a Kerf which was killed may still be at work. */
static bool follow_earlier(KerfArray *array, const char *job_path, const KerfSlurmOptions *options,
			   GError **error)
{
	g_autoptr(GPtrArray) none = g_ptr_array_new();
	g_autofree char *job = kerf_file_read(job_path, MAX_JOB_BYTES, &(size_t){ 0 }, NULL);
	g_autofree char *news = job ? kerf_slurm_ask(g_strstrip(job), take_state, none) : NULL;

	if (!news)
		return true;
	g_autofree char *text = g_strdup_printf("waiting for the earlier Slurm job %s", job);
	options->tell(text);
	return follow(array, job, none, options, error);
}

static char *submit(const KerfArray *array, const GPtrArray *tasks, const KerfSlurmOptions *options,
		    GError **error)
{
	g_autofree const char **names = g_new0(const char *, tasks->len + 1);

	for (guint i = 0; i < tasks->len; i++) {
		const KerfTask *task = tasks->pdata[i];
		g_autofree char *stem = g_build_filename(array->dir, task->name, NULL);

		names[i] = task->name;
		if (!kerf_task_write(stem, task->input, error))
			return NULL;
	}
	return kerf_slurm_submit(array->kind, array->dir, names, options->sbatch_options, error);
}

static bool run_rest(KerfArray *array, const char *job_path, const KerfSlurmOptions *options,
		     GError **error)
{
	g_autoptr(GPtrArray) left = collect(array);
	g_autofree char *job = NULL, *text = NULL;

	for (guint i = 0; i < array->tasks->len; i++) {
		KerfTask *task = array->tasks->pdata[i];

		task->is_resumed = task->result;
	}
	array->was_interrupted |= left->len && options->count_interruptions();
	if (!left->len || array->was_interrupted)
		return true;
	if (!(job = submit(array, left, options, error))) {
		if (left->len == array->tasks->len)
			kerf_file_remove_tree(array->dir, 1);
		return false;
	}
	g_file_set_contents(job_path, job, -1, NULL);
	text = g_strdup_printf("submitted %u %s as Slurm job %s", left->len,
			       left->len == 1 ? "task" : "tasks", job);
	options->tell(text);
	return follow(array, job, left, options, error);
}

bool kerf_array_run(KerfArray *array, const char *identity, const KerfSlurmOptions *options,
		    GError **error)
{
	g_autofree char *job_path = NULL;

	if (!claim_folder(array, identity, options->dir, error))
		return false;
	job_path = g_build_filename(array->dir, "job", NULL);
	if (!follow_earlier(array, job_path, options, error) ||
	    !run_rest(array, job_path, options, error))
		return false;
	g_unlink(job_path);
	count_left(array);
	return true;
}
