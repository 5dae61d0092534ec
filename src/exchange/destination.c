#include "exchange/destination.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/plain_text.h"
#include "base/units.h"
#include "profile/file.h"

#define START_BYTES 65536

static bool is_stdout(const char *path)
{
	return g_str_equal(path, "-") || g_str_equal(path, "/dev/stdout");
}

KerfOutput *kerf_destination_open(const char *path, bool (*is_own_kind)(const char *start),
				  const char *kind, GError **error)
{
	g_autofree char *start = kerf_plain_text_peek(path);
	struct stat status;

	/* A write past ulimit -f then fails with a message, as on a full disk. */
	signal(SIGXFSZ, SIG_IGN);
	if (is_stdout(path))
		return kerf_output_open("/dev/stdout", error);
	if (stat(path, &status) == 0 &&
	    (S_ISDIR(status.st_mode) ||
	     (S_ISREG(status.st_mode) && status.st_size && !is_own_kind(start)))) {
		(void)kerf_fail(error,
				"will not replace %s" KERF_CAUSE "it is not %s" KERF_FIX
				"choose another name with -o",
				path, kind);
		return NULL;
	}
	return kerf_output_open(path, error);
}

FILE *kerf_destination_get_report_stream(const char *path)
{
	return is_stdout(path) ? stderr : stdout;
}

bool kerf_is_saved_profile(const char *text)
{
	g_autofree char *start = g_strndup(text, START_BYTES);

	return g_regex_match_simple("^\\s*\\{.*\"kerf\"\\s*:\\s*\\d", start,
				    G_REGEX_DOTALL | G_REGEX_RAW, 0);
}

bool kerf_destination_save_profile(const KerfProfile *profile, const char *path, GError **error)
{
	g_autoptr(KerfOutput) output =
		kerf_destination_open(path, kerf_is_saved_profile, "a profile", error);

	if (!output)
		return false;
	kerf_profile_write_json(profile, profile->tables, kerf_output_get_stream(output));
	if (ftell(kerf_output_get_stream(output)) > (long)KERF_PROFILE_MAX_BYTES)
		return kerf_fail(error,
				 "%s would be larger than %s, the limit for a profile" KERF_FIX
				 "give the files to kerf report as they are",
				 path, kerf_format_bytes(KERF_PROFILE_MAX_BYTES).text);
	return kerf_output_commit(output, error);
}
