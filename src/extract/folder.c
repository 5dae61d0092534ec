#include "extract/folder.h"

#include <glib/gstdio.h>

#include "base/file.h"
#include "codelet/store.h"
#include "recording/directory.h"
#include "target/machine.h"
#include "target/run/program.h"

bool kerf_extract_exists(const char *dir)
{
	g_autofree char *plan = g_build_filename(dir, KERF_PLAN_FILE, NULL);

	return g_file_test(plan, G_FILE_TEST_EXISTS);
}

static void add_words(GChecksum *sum, const char *const *words)
{
	for (; words && *words; words++)
		g_checksum_update(sum, (const guchar *)*words, (gssize)strlen(*words) + 1);
	g_checksum_update(sum, (const guchar *)"\n", 1);
}

/* It changes with the command, its directory and its program. */
static char *identify(const KerfExtractOptions *options)
{
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
	g_autofree char *program = kerf_program_find(options->command[0], NULL),
			*here = g_get_current_dir();
	g_autofree char *stamp = NULL;
	GStatBuf status = { 0 };

	g_stat(program ?: "", &status);
	stamp = g_strdup_printf("%jd %jd.%ld", (intmax_t)status.st_size,
				(intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
	add_words(sum, (const char *const *)options->command);
	add_words(sum, options->regions);
	add_words(sum, (const char *[]){ here, stamp, options->server->load, NULL });
	return g_strdup(g_checksum_get_string(sum));
}

void kerf_folder_discard_recording(const KerfPlan *plan, const char *name)
{
	g_autofree char *dir = g_build_filename(plan->dir, name, NULL);

	if (kerf_directory_is_recording(dir))
		kerf_directory_discard(dir, false);
}

/* Only what the old plan made goes. */
static void clear(const KerfPlan *old)
{
	g_autofree char *result = g_build_filename(old->dir, KERF_RESULT_NAME, NULL);

	for (guint i = 0; i < old->regions->len; i++) {
		for (guint k = 0; k < kerf_plan_get_region(old, i)->clusters->len; k++) {
			g_autofree char *path = kerf_plan_locate(old, i, k);

			kerf_codelet_remove(path);
		}
	}
	kerf_folder_discard_recording(old, KERF_SAMPLES_NAME);
	kerf_folder_discard_recording(old, KERF_TRACE_NAME);
	g_unlink(result);
}

void kerf_extract_discard(const char *dir)
{
	g_autofree char *path = g_build_filename(dir, KERF_PLAN_FILE, NULL);
	g_autoptr(KerfPlan) plan = kerf_plan_load(dir, NULL);

	if (!plan)
		return;
	clear(plan);
	g_unlink(path);
	g_rmdir(dir);
}

KerfPlan *kerf_folder_claim(const KerfExtractOptions *options, int *lock, GError **error)
{
	g_autoptr(KerfPlan) plan = kerf_plan_new(options->output);
	g_autoptr(KerfPlan) old = NULL;

	if ((*lock = kerf_folder_lock(options->output, KERF_PLAN_FILE, "an extraction", "-o",
				      error)) < 0 ||
	    (kerf_extract_exists(options->output) &&
	     !(old = kerf_plan_load(options->output, error))))
		return NULL;
	plan->identity = identify(options);
	if (old && old->is_traced && !old->is_finished &&
	    g_str_equal(old->identity, plan->identity))
		return g_steal_pointer(&old);
	if (old)
		clear(old);
	plan->meta = kerf_machine_describe_run(options->command);
	return kerf_plan_save(plan, error) ? g_steal_pointer(&plan) : NULL;
}
