#include "recording/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "recording/format.h"
#include "recording/manifest.h"

#define OTHER_NAME KERF_FIX "choose another name with -o"

static bool is_recording_entry(const char *name)
{
	static const char *const entries[] = { KERF_MANIFEST_FILE,
					       ("." KERF_MANIFEST_FILE),
					       KERF_DIGEST_FILE,
					       ("." KERF_DIGEST_FILE),
					       KERF_CTF_DIR,
					       KERF_SYMBOLS_DIR,
					       NULL };

	return g_strv_contains(entries, name);
}

/* An entry of @dir that is no part of a recording, or NULL. */
static char *find_foreign_entry(const char *dir)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	const char *name;

	while (listing && (name = g_dir_read_name(listing)))
		if (!is_recording_entry(name))
			return g_strdup(name);
	return NULL;
}

static bool is_empty(const char *dir)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);

	return listing && !g_dir_read_name(listing);
}

bool kerf_directory_is_recording(const char *dir)
{
	g_autofree char *symbols = g_build_filename(dir, KERF_SYMBOLS_FILE, NULL);

	return kerf_manifest_exists(dir) || g_file_test(symbols, G_FILE_TEST_IS_REGULAR);
}

static int lock(const char *dir, GError **error)
{
	int fd = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd < 0) {
		(void)kerf_fail(error, "cannot record into %s: %s" OTHER_NAME, dir,
				g_strerror(errno));
	} else if (flock(fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
		(void)kerf_fail(error, "another kerf is recording into %s" OTHER_NAME, dir);
		close(fd);
		return -1;
	}
	return fd;
}

bool kerf_directory_check(const char *dir, GError **error)
{
	g_autofree char *old = g_strconcat(dir, ".old", NULL);
	g_autofree char *foreign = find_foreign_entry(old);

	if (!g_file_test(dir, G_FILE_TEST_EXISTS) || is_empty(dir))
		return true;
	if (!g_file_test(dir, G_FILE_TEST_IS_DIR))
		return kerf_fail(error, "%s is a file, and a recording is a directory" OTHER_NAME,
				 dir);
	if (!kerf_directory_is_recording(dir))
		return kerf_fail(error, "%s is a directory that is not a recording" OTHER_NAME,
				 dir);
	if (kerf_directory_is_recording(old) && foreign)
		return kerf_fail(error,
				 "cannot replace %s" KERF_CAUSE
				 "it holds %s, which is no part of a recording" KERF_FIX
				 "move that out, or choose another name with -o",
				 old, foreign);
	return true;
}

static bool keep_as_old(const char *dir, GError **error)
{
	g_autofree char *old = g_strconcat(dir, ".old", NULL);

	if (!kerf_directory_check(dir, error))
		return false;
	if (kerf_directory_is_recording(old))
		kerf_file_remove_tree(old, 2);
	if (g_rename(dir, old) < 0)
		return kerf_fail(error, "cannot keep %s as %s: %s" OTHER_NAME, dir, old,
				 g_strerror(errno));
	return true;
}

int kerf_directory_claim(const char *dir, bool *replaced, GError **error)
{
	*replaced = false;
	if (g_file_test(dir, G_FILE_TEST_EXISTS)) {
		int fd = lock(dir, error);

		if (fd < 0 || is_empty(dir))
			return fd;
		*replaced = keep_as_old(dir, error);
		close(fd);
		if (!*replaced)
			return -1;
	}
	if (g_mkdir_with_parents(dir, 0777) < 0) {
		(void)kerf_fail(error,
				"cannot create %s: %s" KERF_FIX
				"name a place that you can write to, with -o",
				dir, g_strerror(errno));
		return -1;
	}
	return lock(dir, error);
}

bool kerf_directory_replace_file(const char *dir, const char *name, const void *data, size_t size,
				 GError **error)
{
	g_autofree char *path = g_build_filename(dir, name, NULL);
	g_autofree char *temporary = g_strconcat(dir, "/.", name, NULL);
	int fd = open(temporary, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
	int cause = fd >= 0 && kerf_file_append(fd, &(uint64_t){ 0 }, data, size) ? 0 : errno;

	if (fd >= 0 && close(fd) < 0 && !cause)
		cause = errno;
	/* Renaming over a file makes ext4 write the new one out, which would stall the collector.
	 */
	if (!cause && renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_EXCHANGE) < 0 &&
	    g_rename(temporary, path) < 0)
		cause = errno;
	g_unlink(temporary);
	errno = cause;
	return !cause || kerf_fail(error, "cannot write %s: %s", path, g_strerror(cause));
}

void kerf_directory_discard(const char *dir, bool restore)
{
	g_autofree char *old = g_strconcat(dir, ".old", NULL);

	kerf_file_remove_tree(dir, 2);
	if (restore)
		g_rename(old, dir);
}
