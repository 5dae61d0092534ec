/* The guard of a temporary file or folder. */
#include <unistd.h>

#include "base/file.h"
#include "base/system/guard.h"

#define MAX_DEPTH 8
#define REMOVAL_TRIES 10

void kerf_guard_remove(const void *path)
{
	/* A compiler that Kerf had started may add a file meanwhile. */
	for (int i = 0; i < REMOVAL_TRIES && access(path, F_OK) == 0; i++)
		kerf_file_remove_tree(path, MAX_DEPTH);
}

KerfGuard kerf_guard_temporary(char *path)
{
	static const char letters[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS;
	g_autoptr(GRand) random = g_rand_new();

	for (char *letter = g_strrstr(path, "XXXXXX"); *letter; letter++)
		*letter = letters[g_rand_int_range(random, 0, sizeof(letters) - 1)];
	return kerf_guard_start(kerf_guard_remove, path);
}
