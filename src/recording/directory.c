#include "recording/directory.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/system/guard.h"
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

	return g_strv_contains(entries, name) || g_str_has_prefix(name, KERF_JOB_MARK_PREFIX);
}

/* An entry of @dir that is no part of a recording, or NULL. */
static char *find_foreign_entry(const char *dir)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	const char *name;

	while (listing && (name = g_dir_read_name(listing))) {
		g_autofree char *path = g_build_filename(dir, name, NULL), *inner = NULL;

		if (is_recording_entry(name))
			continue;
		if (!g_str_has_prefix(name, KERF_RANK_PREFIX) ||
		    g_file_test(path, G_FILE_TEST_IS_SYMLINK) ||
		    !g_file_test(path, G_FILE_TEST_IS_DIR))
			return g_strdup(name);
		if ((inner = find_foreign_entry(path)))
			return g_build_filename(name, inner, NULL);
	}
	return NULL;
}

/* But for the marks of jobs. */
static bool is_empty(const char *dir)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);

	for (const char *name; listing && (name = g_dir_read_name(listing));)
		if (!g_str_has_prefix(name, KERF_JOB_MARK_PREFIX))
			return false;
	return listing;
}

static bool is_one_recording(const char *dir)
{
	g_autofree char *symbols = g_build_filename(dir, KERF_SYMBOLS_FILE, NULL);

	return kerf_manifest_exists(dir) || g_file_test(symbols, G_FILE_TEST_IS_REGULAR);
}

bool kerf_directory_has_ranks(const char *dir)
{
	g_autoptr(GArray) numbers = kerf_ranks_list(dir);

	for (guint i = 0; i < numbers->len; i++) {
		g_autofree char *path = kerf_ranks_locate(dir, g_array_index(numbers, uint64_t, i));

		if (is_one_recording(path))
			return !is_one_recording(dir);
	}
	return false;
}

bool kerf_directory_is_recording(const char *dir)
{
	return is_one_recording(dir) || kerf_directory_has_ranks(dir);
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

/* Half of one would not be known for a recording, and would keep its name from being used. */
static void remove_whole(const char *dir)
{
	KerfGuard guard = kerf_guard_start(kerf_guard_remove, dir);

	kerf_guard_remove(dir);
	kerf_guard_dismiss(&guard);
}

/* Returns the name, or NULL. */
static char *make_way_for_old(const char *dir, GError **error)
{
	g_autofree char *old = g_strconcat(dir, ".old", NULL);

	if (!kerf_directory_check(dir, error))
		return NULL;
	if (kerf_directory_is_recording(old))
		remove_whole(old);
	return g_steal_pointer(&old);
}

static bool fail_to_keep(const char *dir, GError **error)
{
	return kerf_fail(error, "cannot keep %s as %s.old: %s" OTHER_NAME, dir, dir,
			 g_strerror(errno));
}

static bool keep_as_old(const char *dir, GError **error)
{
	g_autofree char *old = make_way_for_old(dir, error);

	return old && (g_rename(dir, old) == 0 || fail_to_keep(dir, error));
}

bool kerf_directory_vacate(const char *dir, const char *spared, GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	g_autofree char *old = NULL;

	if (is_empty(dir))
		return true;
	if (!(old = make_way_for_old(dir, error)))
		return false;
	if (!is_empty(old) && g_mkdir(old, 0777) < 0)
		return fail_to_keep(dir, error);
	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *from = g_build_filename(dir, name, NULL),
				*to = g_build_filename(old, name, NULL);

		if (!g_str_equal(name, spared) && g_rename(from, to) < 0)
			return fail_to_keep(dir, error);
	}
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

	remove_whole(dir);
	if (restore)
		g_rename(old, dir);
}
