/* A temporary working directory for a test, and helpers for what goes wrong in it. */
#pragma once

#include <ftw.h>
#include <glib.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "unit.h"

static inline int scratch_enter(void **state)
{
	*state = g_dir_make_tmp("kerf-test-XXXXXX", NULL);
	return *state ? chdir(*state) : -1;
}

static inline int scratch_remove(const char *path, const struct stat *status G_GNUC_UNUSED,
				 int type G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
	return remove(path);
}

static inline int scratch_leave(void **state)
{
	g_autofree char *dir = *state;

	return chdir("/") ?: nftw(dir, scratch_remove, 16, FTW_DEPTH | FTW_PHYS);
}

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

static inline char *scratch_read(const char *path)
{
	char *text = NULL;

	assert_true(g_file_get_contents(path, &text, NULL, NULL));
	return text;
}

/* Hidden files too. */
static inline int scratch_count_files(const char *path)
{
	g_autoptr(GDir) dir = g_dir_open(path, 0, NULL);
	int count = 0;

	while (g_dir_read_name(dir))
		count++;
	return count;
}

/* Makes writes past @bytes fail, as on a full disk. RLIM_INFINITY lifts the limit. */
static inline void scratch_limit_file_size(rlim_t bytes)
{
	struct rlimit limit;

	signal(SIGXFSZ, SIG_IGN);
	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = MIN(bytes, limit.rlim_max);
	setrlimit(RLIMIT_FSIZE, &limit);
}
