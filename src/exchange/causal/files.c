#include "exchange/causal/files.h"

#include "base/error.h"
#include "base/plain_text.h"
#include "base/units.h"
#include "exchange/causal/formats.h"
#include "exchange/destination.h"
#include "profile/file.h"

typedef bool (*Read)(KerfPool *pool, const char *path, GError **error);

static bool read_saved(KerfPool *pool, const char *path, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, KERF_PROFILE_MAX_BYTES, error);
	g_autoptr(KerfProfile) profile =
		text ? kerf_profile_parse(text, strlen(text), error) : NULL;

	return profile && kerf_pool_add_profile(pool, profile, error);
}

static Read find_reader(const char *path)
{
	g_autofree char *start = kerf_plain_text_peek(path);

	if (kerf_is_saved_profile(start))
		return g_regex_match_simple("\"kind\"\\s*:\\s*\"" KERF_CAUSAL_KIND "\"", start, 0,
					    0)
			       ? read_saved
			       : NULL;
	if (kerf_omnitrace_recognise(start))
		return kerf_omnitrace_read;
	/* The name gets a file whose first line is damaged an error that says so. */
	if (kerf_coz_recognise(start) ||
	    (g_str_has_suffix(path, ".coz") && !g_file_test(path, G_FILE_TEST_IS_DIR)))
		return kerf_coz_read;
	return NULL;
}

bool kerf_causal_files_are_among(const char *const *paths, const KerfInputOptions *reading)
{
	while (*paths && !find_reader(*paths))
		paths++;
	return *paths && !reading->as_events;
}

static bool read_file(KerfPool *pool, const char *path, GError **error)
{
	Read read = find_reader(path);

	if (!g_file_test(path, G_FILE_TEST_EXISTS))
		return kerf_fail(error, "there is no file %s" KERF_FIX "check the path", path);
	if (!read)
		return kerf_fail(
			error,
			"cannot pool %s with files of causal experiments" KERF_CAUSE
			"it is not Coz's, Omnitrace's or a saved causal profile" KERF_FIX
			"give it to a command of its own" KERF_OR
			"if kerf causal recorded it, save it first: kerf report DIR -o FILE.json",
			path);
	if (read(pool, path, error))
		return true;
	g_prefix_error(error, "cannot read %s: ", path);
	return false;
}

KerfProfile *kerf_causal_files_load(const char *const *paths, GError **error)
{
	g_autoptr(KerfPool) pool = kerf_pool_new();
	guint count = g_strv_length((char **)paths);
	g_autofree char *inputs =
		count == 1 ? g_strdup(*paths) : g_strdup_printf("%u files", count);

	if (count == 1 && find_reader(*paths) == read_saved)
		return kerf_profile_load(*paths, error);
	for (guint i = 0; i < count; i++)
		if (!read_file(pool, paths[i], error))
			return NULL;
	if (!pool->count) {
		(void)kerf_fail(error,
				"there are no experiments in %s" KERF_FIX
				"profile a longer run, of a program that has debug information and "
				"reaches a progress point",
				inputs);
		return NULL;
	}
	kerf_profile_set_subtitle(pool->profile, "%s %s in %s", kerf_format_count(pool->count).text,
				  pool->count == 1 ? "experiment" : "experiments", inputs);
	return kerf_pool_finish(pool);
}
