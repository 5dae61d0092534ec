#include "extract/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>

#include "base/error.h"
#include "codelet/store.h"
#include "recording/directory.h"
#include "target/machine.h"
#include "target/program.h"

#define OTHER_NAME KERF_FIX "choose another name with -o"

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

static bool take(const char *dir, int *lock, GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);

	if (listing && g_dir_read_name(listing) && !kerf_extract_exists(dir))
		return kerf_fail(error, "%s is a directory that is not an extraction" OTHER_NAME,
				 dir);
	if (g_mkdir_with_parents(dir, 0700) < 0 ||
	    (*lock = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		return kerf_fail(error, "cannot create %s: %s" OTHER_NAME, dir, g_strerror(errno));
	return flock(*lock, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
	       kerf_fail(error, "another kerf is extracting into %s" OTHER_NAME, dir);
}

KerfPlan *kerf_folder_claim(const KerfExtractOptions *options, int *lock, GError **error)
{
	g_autoptr(KerfPlan) plan = kerf_plan_new(options->output);
	g_autoptr(KerfPlan) old = NULL;

	if (!take(options->output, lock, error) ||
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
