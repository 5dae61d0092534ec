#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

#define UTF8_BOM "\xef\xbb\xbf"

static void refuse(const char *path, const char *cause, GError **error)
{
	g_set_error(error, KERF_ERROR, KERF_ERROR_UNREADABLE,
		    "cannot read %s" KERF_CAUSE "%s" KERF_FIX
		    "check that it was copied whole, and that you may read it",
		    path, cause);
}

int kerf_file_open(const char *path, uint64_t *size, GError **error)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0) {
		refuse(path, g_strerror(errno), error);
	} else if (!S_ISREG(status.st_mode)) {
		refuse(path, "it is not a regular file", error);
	} else {
		*size = status.st_size;
		return fd;
	}
	if (fd >= 0)
		close(fd);
	return -1;
}

ssize_t kerf_file_read_at(int fd, void *buffer, size_t size, uint64_t offset)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count = TEMP_FAILURE_RETRY(
			pread(fd, (char *)buffer + done, size - done, (off_t)(offset + done)));

		if (count <= 0)
			return count < 0 ? -1 : (ssize_t)done;
		done += count;
	}
	return (ssize_t)done;
}

char *kerf_file_read(const char *path, size_t limit, size_t *size, GError **error)
{
	uint64_t file_size;
	int fd = kerf_file_open(path, &file_size, error);
	g_autofree char *text = NULL;
	ssize_t count = -1;

	if (fd < 0)
		return NULL;
	if (file_size > limit) {
		(void)kerf_fail(
			error,
			"cannot read %s: it is larger than the limit of %s" KERF_FIX
			"if it is damaged, restore it; if not, make it again from a smaller run",
			path, kerf_format_bytes((double)limit).text);
	} else {
		text = g_malloc(file_size + 1);
		count = kerf_file_read_at(fd, text, file_size, 0);
		if (count < 0)
			refuse(path, g_strerror(errno), error);
	}
	close(fd);
	if (count < 0)
		return NULL;
	text[count] = '\0';
	*size = count;
	return g_steal_pointer(&text);
}

const char *kerf_file_skip_bom(const char *text)
{
	return g_str_has_prefix(text, UTF8_BOM) ? text + strlen(UTF8_BOM) : text;
}

bool kerf_file_append(int fd, uint64_t *size, const void *data, size_t length)
{
	for (size_t done = 0; done < length;) {
		ssize_t count = TEMP_FAILURE_RETRY(pwrite(fd, (const char *)data + done,
							  length - done, (off_t)(*size + done)));

		if (count < 0) {
			int cause = errno;

			errno = ftruncate(fd, (off_t)*size) == 0 ? cause : errno;
			return false;
		}
		done += count;
	}
	*size += length;
	return true;
}

const char *kerf_path_complete(const char *base_name, const char *path)
{
	return !base_name || (path && g_str_has_suffix(path, base_name)) ? path : base_name;
}

void kerf_file_allow_many(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max });
}

void kerf_file_remove_tree(const char *path, int depth)
{
	g_autoptr(GDir) listing = depth && !g_file_test(path, G_FILE_TEST_IS_SYMLINK)
					  ? g_dir_open(path, 0, NULL)
					  : NULL;
	const char *name;

	while (listing && (name = g_dir_read_name(listing))) {
		g_autofree char *child = g_build_filename(path, name, NULL);

		kerf_file_remove_tree(child, depth - 1);
	}
	remove(path);
}

bool kerf_file_write(const char *path, const void *data, size_t size, GError **error)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	int cause = fd >= 0 && kerf_file_append(fd, &(uint64_t){ 0 }, data, size) ? 0 : errno;

	if (fd >= 0 && close(fd) < 0 && !cause)
		cause = errno;
	if (cause)
		(void)kerf_fail(error, "cannot write %s: %s", path, g_strerror(cause));
	errno = cause;
	return !cause;
}

int kerf_folder_lock(const char *dir, const char *marker, const char *what, const char *option,
		     GError **error)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	g_autofree char *marked = g_build_filename(dir, marker, NULL), *problem = NULL;
	int lock = -1;

	if (listing && g_dir_read_name(listing) && !g_file_test(marked, G_FILE_TEST_EXISTS))
		problem = g_strdup_printf("%s is a directory that is not %s", dir, what);
	else if (g_mkdir_with_parents(dir, 0700) < 0 ||
		 (lock = open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
		problem = g_strdup_printf("cannot create %s: %s", dir, g_strerror(errno));
	else if (flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		problem = g_strdup_printf("another kerf is writing to %s", dir);
	else
		return lock;
	close(lock);
	(void)kerf_fail(error, "%s" KERF_FIX "choose another name with %s", problem, option);
	return -1;
}
