#include "jobs/task.h"

#include <glib/gstdio.h>

#include "base/error.h"
#include "base/file.h"

#define INPUT_SUFFIX ".task"
#define RESULT_SUFFIX ".result"
#define MAX_FILE_BYTES ((size_t)1 << 30)
/* Slurm may signal a compiler before it signals Kerf, and that is no fault of the variant. */
#define SIGNAL_GRACE_US 300000
/* Kerf's version, the host that wrote it, and the contents. */
#define ENVELOPE_TYPE "(sayv)"

static bool save(const char *stem, const char *suffix, GVariant *contents, GError **error)
{
	g_autofree char *path = g_strconcat(stem, suffix, NULL);
	g_autoptr(GVariant) envelope = g_variant_ref_sink(
		g_variant_new("(s^ayv)", KERF_VERSION, g_get_host_name(), contents));

	return g_file_set_contents(path, g_variant_get_data(envelope),
				   (gssize)g_variant_get_size(envelope), error);
}

static GVariant *load(const char *stem, const char *suffix, const char *type, char **host,
		      GError **error)
{
	g_autofree char *path = g_strconcat(stem, suffix, NULL);
	g_autoptr(GVariant) envelope = NULL, contents = NULL;
	const char *version, *writer;
	size_t size;
	char *bytes = kerf_file_read(path, MAX_FILE_BYTES, &size, error);

	if (!bytes)
		return NULL;
	envelope = g_variant_ref_sink(g_variant_new_from_data(G_VARIANT_TYPE(ENVELOPE_TYPE), bytes,
							      size, FALSE, g_free, bytes));
	g_variant_get(envelope, "(&s^&ayv)", &version, &writer, &contents);
	if (!g_str_equal(version, KERF_VERSION) ||
	    !g_variant_is_of_type(contents, G_VARIANT_TYPE(type))) {
		(void)kerf_fail(error,
				"%s is damaged, or not from Kerf " KERF_VERSION KERF_FIX
				"use the same Kerf on all nodes",
				path);
		return NULL;
	}
	if (host)
		*host = g_strdup(writer);
	return g_steal_pointer(&contents);
}

bool kerf_task_write(const char *stem, GVariant *input, GError **error)
{
	g_autofree char *log = g_strconcat(stem, KERF_TASK_LOG_SUFFIX, NULL);

	g_unlink(log);
	return save(stem, INPUT_SUFFIX, input, error);
}

bool kerf_task_perform(const char *stem, const KerfTaskKind *kind,
		       unsigned (*count_interruptions)(void), GError **error)
{
	g_autoptr(GVariant) input = load(stem, INPUT_SUFFIX, kind->input_type, NULL, error);
	g_autoptr(GVariant) result = input ? kind->work(input, error) : NULL;

	if (!result)
		return false;
	g_variant_ref_sink(result);
	g_usleep(SIGNAL_GRACE_US);
	return count_interruptions() ? kerf_fail(error, "Kerf was interrupted")
				     : save(stem, RESULT_SUFFIX, result, error);
}

GVariant *kerf_task_read_result(const char *stem, const char *type, char **node)
{
	return load(stem, RESULT_SUFFIX, type, node, NULL);
}
