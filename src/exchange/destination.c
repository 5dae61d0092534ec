#include "exchange/destination.h"

#include <signal.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/plain_text.h"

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
