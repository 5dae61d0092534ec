#include "base/system/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/error.h"

#define CLAIM_TRIES 100
#define CLAIM_PAUSE_US 10000

/* The lock lasts until Kerf ends. */
static bool claim(const char *dir)
{
	struct stat status;
	int fd;

	g_mkdir(dir, 0700);
	fd = open(dir, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == geteuid() &&
	    !(status.st_mode & 077) && flock(fd, LOCK_EX | LOCK_NB) == 0)
		return true;
	close(fd);
	return false;
}

/* Another Kerf may be using it. A child of the dead one may hold the lock for a moment more. */
static void remove_if_free(const void *dir)
{
	for (int i = 0; i < CLAIM_TRIES; i++, g_usleep(CLAIM_PAUSE_US)) {
		if (claim(dir)) {
			kerf_guard_remove(dir);
			return;
		}
	}
}

KerfScratch *kerf_scratch_new(const char *key, GError **error)
{
	g_autofree char *parent = g_canonicalize_filename(g_get_tmp_dir(), NULL);
	g_autofree char *kept = g_strdup_printf("%s/kerf-%u-%s", parent, geteuid(), key ?: "");
	g_autofree char *fresh = g_strdup_printf("%s/kerf-XXXXXX", parent);
	KerfGuard guard = key ? kerf_guard_start(remove_if_free, kept) : (KerfGuard){ 0 };
	bool is_claimed = key && claim(kept);

	if (!is_claimed) {
		kerf_guard_dismiss(&guard);
		guard = kerf_guard_temporary(fresh);
	}
	if (is_claimed || g_mkdir(fresh, 0700) == 0)
		return g_memdup2(
			&(KerfScratch){ g_strdup(is_claimed ? kept : fresh), .guard = guard },
			sizeof(KerfScratch));
	kerf_guard_dismiss(&guard);
	(void)kerf_fail(error,
			"cannot make a folder in %s: %s" KERF_FIX
			"set TMPDIR to a place that you can write to",
			parent, g_strerror(errno));
	return NULL;
}

void kerf_scratch_free(KerfScratch *scratch)
{
	if (!scratch)
		return;
	if (!scratch->is_kept)
		kerf_guard_remove(scratch->dir);
	kerf_guard_dismiss(&scratch->guard);
	g_free(scratch->dir);
	g_free(scratch);
}
