/* What became of an array's tasks. */
#include "base/file.h"
#include "jobs/array.h"
#include "jobs/task.h"

#define MAX_LOG_BYTES ((size_t)16 << 20)
#define MOST_NOTED_FAILURES 5
#define ERROR_PREFIX "kerf: error: "

static const KerfColumn columns[] = {
	{ "task", .type = KERF_STRING, .key = true, .show = KERF_SHOW_NEVER },
	{ "name", .type = KERF_STRING, .heading = "work" },
	{ "state", .type = KERF_STRING },
	{ "node", .type = KERF_STRING, .show = KERF_SHOW_IF_ANY },
	{ "reason", .type = KERF_STRING, .show = KERF_SHOW_IF_ANY },
};
static const KerfSchema schema = { "tasks", KERF_COLUMNS(columns), .title = "Slurm tasks",
				   .on_request = true, .compare = KERF_COMPARE_NEVER };

static char *explain_failure(const KerfArray *array, const KerfTask *task)
{
	g_autofree char *path =
		g_strconcat(array->dir, "/", task->name, KERF_TASK_LOG_SUFFIX, NULL);
	g_autofree char *log = kerf_file_read(path, MAX_LOG_BYTES, &(size_t){ 0 }, NULL);
	const char *said = log ? g_strrstr(g_strstrip(log), ERROR_PREFIX) : NULL;

	if (task->state && !g_str_equal(task->state, "FAILED") &&
	    !g_str_equal(task->state, "COMPLETED"))
		return g_strdup_printf("Slurm ended it as %s", task->state);
	if (!log && !task->state)
		return g_strdup("it left the queue before it started");
	if (!log)
		return g_strdup("it left no log; if the nodes cannot see the folder, name one that "
				"they can with --slurm-dir");
	if (!*log)
		return g_strdup("it ended without a word");
	said = said                 ? said + strlen(ERROR_PREFIX)
	       : strrchr(log, '\n') ? strrchr(log, '\n') + 1
				    : log;
	return g_strndup(said, strcspn(said, "\n"));
}

static const char *name_state(const KerfArray *array, const KerfTask *task)
{
	if (task->result)
		return task->is_resumed ? "resumed" : "done";
	return array->was_interrupted && g_strcmp0(task->state, "FAILED") != 0 ? "cancelled"
									       : "failed";
}

KerfTable *kerf_array_get_table(KerfProfile *profile)
{
	return kerf_profile_get_table(profile, schema.name)
		       ?: kerf_profile_add_table(profile, &schema);
}

void kerf_array_conclude(const KerfArray *array, KerfProfile *profile)
{
	KerfTable *table = kerf_array_get_table(profile);
	unsigned failed = 0, unfinished = 0;

	for (guint i = 0; i < array->tasks->len; i++) {
		const KerfTask *task = array->tasks->pdata[i];
		const char *state = name_state(array, task);
		g_autofree char *reason =
			g_str_equal(state, "failed") ? explain_failure(array, task) : NULL;

		kerf_table_add(table, kerf_string(task->name), kerf_string(task->label),
			       kerf_string(state), kerf_string(task->node), kerf_string(reason));
		unfinished += !task->result;
		if (reason && ++failed <= MOST_NOTED_FAILURES)
			kerf_profile_add_note(profile, "the task for %s failed: %s", task->label,
					      reason);
	}
	kerf_profile_set_summary(profile, "tasks", kerf_uint(array->tasks->len));
	kerf_profile_set_summary(profile, "failed_tasks", kerf_uint(failed));
	if (unfinished)
		kerf_profile_add_note(
			profile,
			"%u of %u tasks %s, and the same command runs only those; the "
			"results and logs are in %s",
			unfinished, array->tasks->len,
			array->was_interrupted ? "were cancelled" : "failed", array->dir);
	else if (array->dir)
		kerf_file_remove_tree(array->dir, 1);
}
