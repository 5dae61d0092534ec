#include "recording/ranks.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "base/time.h"
#include "recording/directory.h"
#include "recording/manifest.h"

#define POLL_US 20000
#define MOST_WAIT_SECONDS 120
#define SHARED_PLACE KERF_FIX "name a place that all ranks can write to, with -o"

char *kerf_ranks_locate(const char *dir, uint64_t number)
{
	g_autofree char *name = g_strdup_printf(KERF_RANK_PREFIX "%" PRIu64, number);

	return g_build_filename(dir, name, NULL);
}

static int compare_numbers(gconstpointer a, gconstpointer b)
{
	uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;

	return (first > second) - (first < second);
}

GArray *kerf_ranks_list(const char *dir)
{
	g_autoptr(GDir) listing = g_dir_open(dir, 0, NULL);
	GArray *numbers = g_array_new(FALSE, FALSE, sizeof(uint64_t));

	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		const char *digits = g_str_has_prefix(name, KERF_RANK_PREFIX)
					     ? name + strlen(KERF_RANK_PREFIX)
					     : "";
		uint64_t number;

		if (g_ascii_string_to_unsigned(digits, 10, 0, KERF_MAX_RANKS, &number, NULL) &&
		    (digits[0] != '0' || !digits[1]))
			g_array_append_val(numbers, number);
	}
	g_array_sort(numbers, compare_numbers);
	return numbers;
}

/* A directory. Whoever makes it clears the folder, and then puts a file in it. */
static char *locate_mark(const char *dir, const KerfRank *rank)
{
	g_autofree char *job = g_strdup_printf("%s of %" PRIu64, rank->job, rank->count);
	g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA1, job, -1);

	return g_strconcat(dir, "/" KERF_JOB_MARK_PREFIX, digest, NULL);
}

/* By listing it, since NFS remembers for a while that a name was absent. */
static bool is_ready(const char *mark)
{
	g_autoptr(GDir) listing = g_dir_open(mark, 0, NULL);

	return listing && g_dir_read_name(listing);
}

static bool clear(const char *dir, int lock, const char *mark, GError **error)
{
	g_autofree char *ready = g_build_filename(mark, "ready", NULL);
	g_autofree char *spared = g_path_get_basename(mark);

	if (flock(lock, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return kerf_fail(error,
				 "another kerf is recording into %s" KERF_FIX
				 "choose another name with -o",
				 dir);
	return kerf_directory_vacate(dir, spared, error) && kerf_file_write(ready, "", 0, error);
}

static bool agree(const char *dir, int lock, const KerfRank *rank, GError **error)
{
	g_autofree char *mark = locate_mark(dir, rank);
	uint64_t deadline = kerf_monotonic_ns() + MOST_WAIT_SECONDS * KERF_NS_PER_SECOND;

	for (; !is_ready(mark); g_usleep(POLL_US)) {
		if (g_mkdir(mark, 0777) == 0) {
			if (clear(dir, lock, mark, error))
				return true;
			flock(lock, LOCK_UN);
			g_rmdir(mark);
			return false;
		}
		if (errno != EEXIST)
			return kerf_fail(error, "cannot record into %s: %s" SHARED_PLACE, dir,
					 g_strerror(errno));
		if (kerf_monotonic_ns() > deadline)
			return kerf_fail(
				error,
				"cannot record into %s" KERF_CAUSE
				"another rank began to clear it, and never finished" KERF_FIX
				"remove %s",
				dir, mark);
	}
	return true;
}

int kerf_ranks_join(const char *dir, const KerfRank *rank, GError **error)
{
	g_autofree char *bare = g_strdup(dir);
	int lock;

	for (size_t end = strlen(bare); end > 1 && bare[end - 1] == '/'; end--)
		bare[end - 1] = '\0';
	lock = g_mkdir_with_parents(bare, 0777) < 0
		       ? -1
		       : open(bare, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (lock < 0) {
		(void)kerf_fail(error, "cannot create %s: %s" SHARED_PLACE, dir, g_strerror(errno));
		return -1;
	}
	if (!agree(bare, lock, rank, error)) {
		close(lock);
		return -1;
	}
	flock(lock, LOCK_SH);
	return lock;
}

bool kerf_ranks_await(const char *dir, const KerfRank *rank, uint64_t patience_ns)
{
	uint64_t deadline = kerf_monotonic_ns() + patience_ns, finished = 0;

	while (finished < rank->count && kerf_monotonic_ns() < deadline) {
		g_autofree char *path = kerf_ranks_locate(dir, finished);
		g_autoptr(KerfManifest) manifest = kerf_manifest_load(path, NULL);

		if (manifest && manifest->is_finished)
			finished++;
		else
			g_usleep(POLL_US);
	}
	return rank->count && finished == rank->count;
}
