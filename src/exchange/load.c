#include "exchange/load.h"

#include "base/error.h"
#include "profile/file.h"

static bool is_file(const char *path)
{
	return g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_DIR);
}

KerfProfile *kerf_load(const char *const *paths, const KerfReportOptions *options, GError **error)
{
	bool needs_events = paths[1] || options->thread || options->function || options->since_ns ||
			    options->until_ns;

	for (const char *const *path = paths; *path; path++) {
		if (!is_file(*path))
			continue;
		if (!needs_events)
			return kerf_profile_load(*path, error);
		(void)kerf_fail(error,
				"cannot pool or filter %s" KERF_CAUSE
				"it is a file, and only a recording holds the events" KERF_FIX
				"name the recording's directory instead",
				*path);
		return NULL;
	}
	return kerf_report_make(paths, options, error);
}
