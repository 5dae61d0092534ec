#include "target/run/reruns.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/guard.h"
#include "target/run/process.h"
#include "target/server/helper.h"

struct KerfReruns {
	int output; /* -1 if it is shown */
	off_t input_offset;
};

KerfReruns *kerf_reruns_new(const char *dir, bool shows_output)
{
	g_autofree char *path = g_build_filename(dir, ".output-XXXXXX", NULL);
	KerfReruns reruns = { -1, lseek(STDIN_FILENO, 0, SEEK_CUR) };

	if (!shows_output) {
		KerfGuard guard = kerf_guard_temporary(path);

		reruns.output = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		g_unlink(path);
		kerf_guard_dismiss(&guard);
	}
	return g_memdup2(&reruns, sizeof(reruns));
}

void kerf_reruns_free(KerfReruns *reruns)
{
	if (!reruns)
		return;
	kerf_process_redirect_output(-1);
	if (reruns->output >= 0)
		close(reruns->output);
	g_free(reruns);
}

void kerf_reruns_begin(const KerfReruns *reruns)
{
	kerf_process_redirect_output(reruns->output >= 0 ? reruns->output : STDERR_FILENO);
	lseek(STDIN_FILENO, reruns->input_offset, SEEK_SET);
	if (reruns->output >= 0 && ftruncate(reruns->output, 0) == 0)
		lseek(reruns->output, 0, SEEK_SET);
}

bool kerf_reruns_check(const KerfReruns *reruns, const char *name, int status, GError **error)
{
	g_autofree char *output = status ? kerf_quote_output(reruns->output) : NULL;

	return !status || kerf_fail(error,
				    "%s ended with status %d%s" KERF_FIX
				    "check that it succeeds without Kerf, and when it is run again",
				    name, status, output);
}

char *kerf_reruns_sum_output(const KerfReruns *reruns)
{
	g_autoptr(GMappedFile) output =
		reruns->output >= 0 ? g_mapped_file_new_from_fd(reruns->output, FALSE, NULL) : NULL;

	return output ? g_compute_checksum_for_data(
				G_CHECKSUM_MD5, (const guchar *)g_mapped_file_get_contents(output),
				g_mapped_file_get_length(output))
		      : NULL;
}
