#include "ctf/directory.h"

#include <byteswap.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "ctf/error.h"
#include "ctf/layout.h"
#include "ctf/memory.h"

/* The next name that readers would open. */
static const char *next_file(DIR *listing)
{
	for (const struct dirent *entry; (entry = readdir(listing));) {
		struct stat status;

		if (entry->d_name[0] != '.' &&
		    fstatat(dirfd(listing), entry->d_name, &status, 0) == 0 &&
		    !S_ISDIR(status.st_mode))
			return entry->d_name;
	}
	return NULL;
}

/* Whether this library could have written the file. */
static bool is_trace_file(int dir_fd, const char *name)
{
	static const char signature[] = "/* CTF 1.8";
	char start[sizeof(signature) - 1] = { 0 };
	int fd = openat(dir_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	uint32_t magic;

	if (fd < 0)
		return false;

	ssize_t size = pread(fd, start, sizeof(start), 0);

	close(fd);
	if (strcmp(name, "metadata") == 0)
		return memcmp(start, signature, sizeof(start)) == 0;
	memcpy(&magic, start, sizeof(magic));
	return size == 0 || magic == KERF_CTF_MAGIC || magic == bswap_32(KERF_CTF_MAGIC);
}

static bool clear(const kerf_ctf_trace *trace, DIR *listing, bool replace)
{
	const char *name;
	bool has_trace = false;

	while ((name = next_file(listing))) {
		if (!is_trace_file(trace->dir_fd, name))
			return kerf_ctf_fail(
				"%s holds \"%s\", which readers would take for part of "
				"the trace; use an empty directory",
				trace->dir, name);
		has_trace = true;
	}
	if (has_trace && !replace)
		return kerf_ctf_fail(
			"%s already holds a trace; remove it or set the option replace",
			trace->dir);
	rewinddir(listing);
	while (has_trace && (name = next_file(listing))) {
		if (unlinkat(trace->dir_fd, name, 0) != 0)
			return kerf_ctf_fail_system("cannot remove %s/%s", trace->dir, name);
	}
	return true;
}

bool kerf_ctf_open_directory(kerf_ctf_trace *trace, const char *dir, bool replace)
{
	if (!dir)
		return kerf_ctf_fail("a trace needs a directory");
	if (!(trace->dir = kerf_ctf_copy_string(trace, dir)))
		return false;
	if (mkdir(dir, 0777) != 0 && errno != EEXIST)
		return kerf_ctf_fail_system("cannot create %s", dir);
	trace->dir_fd = open(dir, O_PATH | O_DIRECTORY | O_CLOEXEC);

	DIR *listing = trace->dir_fd >= 0 ? opendir(dir) : NULL;

	if (!listing)
		return kerf_ctf_fail_system("cannot open %s", dir);

	bool cleared = clear(trace, listing, replace);

	closedir(listing);
	return cleared;
}

bool kerf_ctf_create_file(const kerf_ctf_trace *trace, const char *name)
{
	int fd = openat(trace->dir_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

	if (fd < 0)
		return kerf_ctf_fail_system("cannot create %s/%s", trace->dir, name);
	close(fd);
	return true;
}

static bool write_all(int fd, uint64_t offset, const uint8_t *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = pwrite(fd, bytes + done, size - done, (off_t)(offset + done));

		if (written < 0 && errno != EINTR)
			return false;
		if (written > 0)
			done += written;
	}
	return true;
}

/* Opening the file for each packet costs little, and lets a trace have any number of streams. */
bool kerf_ctf_append(const kerf_ctf_trace *trace, const char *name, uint64_t file_size,
		     const uint8_t *bytes, size_t size)
{
	int fd = openat(trace->dir_fd, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	int cause = fd < 0 || !write_all(fd, file_size, bytes, size) ? errno : 0;

	if (fd >= 0) {
		/* A cut packet would make the whole trace unreadable. */
		while (cause && ftruncate(fd, (off_t)file_size) != 0 && errno == EINTR)
			continue;
		/* NFS reports a full disk here. Trying again writes over the same bytes. */
		if (close(fd) != 0 && errno != EINTR && !cause)
			cause = errno;
	}
	if (!cause)
		return true;
	errno = cause;
	return kerf_ctf_fail_system("cannot write %s/%s", trace->dir, name);
}
