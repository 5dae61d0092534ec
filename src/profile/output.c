#include "profile/output.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system/guard.h"

/* The kernel's own limit. */
#define MAX_LINKS 40

struct KerfOutput {
	FILE *stream;
	char *path;      /* as the user gave it */
	char *target;    /* the regular file to replace; NULL when writing in place */
	char *temporary; /* while it exists */
	KerfGuard guard;
};

static gboolean fail_with_errno(const char *name, GError **error)
{
	int code = errno;
	bool is_full = code == ENOSPC || code == EDQUOT;

	return kerf_fail(error, "cannot write %s" KERF_CAUSE "%s" KERF_FIX "%s", name,
			 g_strerror(code),
			 is_full ? "free some space, or write to another disk"
				 : "choose another destination with -o");
}

/* /dev/stdout leads to /proc/self/fd/1, which stands for an open descriptor and not for a name. */
static bool is_in_proc(const char *dir)
{
	struct statfs filesystem;

	return statfs(dir, &filesystem) == 0 && filesystem.f_type == PROC_SUPER_MAGIC;
}

/* Returns the name of the regular file, existing or not, that @path leads to; else NULL. */
static char *find_target(const char *path)
{
	g_autofree char *name = g_strdup(path);

	for (int i = 0; i < MAX_LINKS; i++) {
		g_autofree char *dir = g_path_get_dirname(name);
		g_autofree char *link = g_file_read_link(name, NULL);
		struct stat status;

		if (is_in_proc(dir))
			return NULL;
		if (!link) {
			bool is_special = stat(name, &status) == 0 && !S_ISREG(status.st_mode);

			return is_special ? NULL : g_steal_pointer(&name);
		}
		g_free(name);
		name = g_path_is_absolute(link) ? g_strdup(link)
						: g_build_filename(dir, link, NULL);
	}
	return NULL;
}

static gboolean open_temporary(KerfOutput *output, GError **error)
{
	g_autofree char *dir = g_path_get_dirname(output->target);
	g_autofree char *name = g_build_filename(dir, ".kerf-XXXXXX", NULL);
	struct stat old;
	/* A file that its owner made private stays so. */
	int mode = stat(output->target, &old) == 0 ? old.st_mode & 0666 : 0666;
	int fd;

	output->guard = kerf_guard_temporary(name);
	fd = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
	if (fd < 0)
		return fail_with_errno(output->path, error);
	output->temporary = g_steal_pointer(&name);
	output->stream = fdopen(fd, "w");
	if (!output->stream) {
		close(fd);
		return fail_with_errno(output->path, error);
	}
	return TRUE;
}

static gboolean open_in_place(KerfOutput *output, GError **error)
{
	/* Appending keeps what "-o /dev/stdout >> log" found there. */
	output->stream = fopen(output->path, "ae");
	return output->stream || fail_with_errno(output->path, error);
}

KerfOutput *kerf_output_open(const char *path, GError **error)
{
	g_autoptr(KerfOutput) output = g_new0(KerfOutput, 1);

	output->path = g_strdup(path);
	output->target = find_target(path);
	if (!(output->target ? open_temporary(output, error) : open_in_place(output, error)))
		return NULL;
	return g_steal_pointer(&output);
}

FILE *kerf_output_get_stream(KerfOutput *output)
{
	return output->stream;
}

const char *kerf_output_get_temporary(const KerfOutput *output)
{
	return output->temporary;
}

gboolean kerf_output_flush(FILE *stream, const char *name, GError **error)
{
	return (fflush(stream) == 0 && !ferror(stream)) || fail_with_errno(name, error);
}

gboolean kerf_output_commit(KerfOutput *output, GError **error)
{
	if (!kerf_output_flush(output->stream, output->path, error))
		return FALSE;
	if (fclose(g_steal_pointer(&output->stream)) != 0 ||
	    (output->temporary && rename(output->temporary, output->target) != 0))
		return fail_with_errno(output->path, error);
	g_clear_pointer(&output->temporary, g_free);
	return TRUE;
}

void kerf_output_free(KerfOutput *output)
{
	if (!output)
		return;
	if (output->stream)
		fclose(output->stream);
	if (output->temporary)
		unlink(output->temporary);
	kerf_guard_dismiss(&output->guard);
	g_free(output->path);
	g_free(output->target);
	g_free(output->temporary);
	g_free(output);
}
