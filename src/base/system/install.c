#include "base/system/install.h"

#include "base/error.h"

#include <errno.h>
#include <unistd.h>

/* From the executable's directory: as installed, then as in the build tree. */
static const char *const private_directories[] = { KERF_PRIVATE_DIR, "../lib/kerf" };

static char *locate(const char *executable, const char *private_directory, const char *name)
{
	g_autofree char *directory = g_path_get_dirname(executable);
	g_autofree char *relative = g_build_filename(private_directory, name, NULL);

	return g_canonicalize_filename(relative, directory);
}

static char *find(const char *what, const char *name, GError **error)
{
	/* The kernel has already resolved any symbolic links in this. */
	g_autofree char *executable = g_file_read_link("/proc/self/exe", NULL);

	if (!executable) {
		g_set_error(error, KERF_ERROR, KERF_ERROR_FAILED,
			    "cannot find Kerf's %s" KERF_CAUSE
			    "/proc/self/exe cannot be read" KERF_FIX "mount /proc",
			    what);
		return NULL;
	}

	g_autofree char *cause = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(private_directories); i++) {
		g_autofree char *path = locate(executable, private_directories[i], name);

		if (access(path, R_OK) == 0)
			return g_steal_pointer(&path);
		if (!cause)
			cause = g_strdup_printf("%s: %s", path, g_strerror(errno));
	}
	g_set_error(error, KERF_ERROR, KERF_ERROR_FAILED,
		    "cannot find Kerf's %s" KERF_CAUSE "%s" KERF_FIX
		    "reinstall Kerf; to put kerf elsewhere, link to it instead of copying it",
		    what, cause);
	return NULL;
}

char *kerf_install_find_runtime(GError **error)
{
	return find("runtime", "libkerf-rt.so", error);
}

char *kerf_install_find_replayer(GError **error)
{
	return find("replayer", "kerf-replayer", error);
}

char *kerf_install_find_launcher(GError **error)
{
	return find("launcher", "kerf-launcher", error);
}
