#include "history/build/builds.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "target/run/process.h"

#define KEPT_BUILDS 12
#define KEY_LENGTH 20
#define MAX_DEPTH 200
#define WAIT_US 20000
#define MARKER "built"

typedef struct {
	char name[KEY_LENGTH + 1];
	time_t used;
} Cached;

static bool avoids_home;

void kerf_builds_keep_on_this_machine(void)
{
	avoids_home = true;
}

static bool is_own(const char *path)
{
	struct stat status;

	return g_mkdir_with_parents(path, 0700) == 0 && lstat(path, &status) == 0 &&
	       S_ISDIR(status.st_mode) && status.st_uid == geteuid() && access(path, W_OK) == 0;
}

/* Outside the repository, where a build tool would find the project's own files above it. */
static char *find_cache(GError **error)
{
	g_autofree char *usual = g_build_filename(g_get_user_cache_dir(), "kerf", "builds", NULL);
	g_autofree char *homeless =
		g_strdup_printf("%s/kerf-builds-%u", g_get_tmp_dir(), geteuid());

	if (!avoids_home && is_own(usual))
		return realpath(usual, NULL);
	if (is_own(homeless))
		return realpath(homeless, NULL);
	(void)kerf_fail(error, "cannot keep builds in %s" KERF_FIX "set %s to a folder of your own",
			avoids_home ? homeless : usual, avoids_home ? "TMPDIR" : "XDG_CACHE_HOME");
	return NULL;
}

char *kerf_builds_describe(const char *command)
{
	static const char *const variables[] = { "CC",     "CXX",      "FC",
						 "CFLAGS", "CXXFLAGS", "CPPFLAGS",
						 "FFLAGS", "LDFLAGS",  "RUSTFLAGS" };
	GString *text = g_string_new(command);

	for (size_t i = 0; command && i < G_N_ELEMENTS(variables); i++)
		g_string_append_printf(text, "\n%s", g_getenv(variables[i]) ?: "");
	return g_string_free(text, FALSE);
}

static char *make_key(const KerfRepository *repository, const KerfVersion *version,
		      const char *command)
{
	g_autofree char *recipe = kerf_builds_describe(command);
	g_autofree char *text = g_strjoin("\n", repository->common, version->tree, recipe,
					  g_getenv("PATH") ?: "", NULL);
	char *key = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	key[KEY_LENGTH] = 0;
	return key;
}

static int compare_use(gconstpointer a, gconstpointer b)
{
	time_t first = ((const Cached *)a)->used, second = ((const Cached *)b)->used;

	return (first < second) - (first > second);
}

/* The caller has it to itself. */
static void discard(const char *dir, int lock)
{
	unlinkat(lock, MARKER, 0);
	kerf_file_remove_tree(dir, MAX_DEPTH);
}

/* Also removes what a Kerf that was killed had half built. */
static void evict(const char *cache)
{
	g_autoptr(GDir) listing = g_dir_open(cache, 0, NULL);
	g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(Cached));

	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *marker = g_build_filename(cache, name, MARKER, NULL);
		struct stat status;
		Cached one = { .used = stat(marker, &status) == 0 ? status.st_mtime : 0 };

		if (g_strlcpy(one.name, name, sizeof(one.name)) == KEY_LENGTH)
			g_array_append_val(all, one);
	}
	g_array_sort(all, compare_use);
	for (guint i = 0; i < all->len; i++) {
		const Cached *one = &g_array_index(all, Cached, i);
		g_autofree char *dir = g_build_filename(cache, one->name, NULL);
		int lock = i >= KEPT_BUILDS || !one->used
				   ? open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC)
				   : -1;

		if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0 &&
		    (one->used || faccessat(lock, MARKER, F_OK, 0) < 0))
			discard(dir, lock);
		if (lock >= 0)
			close(lock);
	}
}

/* Returns a lock that is shared if it is built, and else exclusive. It polls, so that Ctrl-C is
 * heard. */
static int claim(const char *dir, bool *is_built, GError **error)
{
	while (!kerf_process_count_interruptions()) {
		int lock = mkdir(dir, 0700) < 0 && errno != EEXIST
				   ? -1
				   : open(dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		struct stat status;

		if (lock < 0 && errno != ENOENT) {
			(void)kerf_fail(error,
					"cannot make %s: %s" KERF_FIX
					"free some space, or set XDG_CACHE_HOME",
					dir, g_strerror(errno));
			return -1;
		}
		*is_built = faccessat(lock, MARKER, F_OK, 0) == 0;
		if (flock(lock, (*is_built ? LOCK_SH : LOCK_EX) | LOCK_NB) == 0 &&
		    fstat(lock, &status) == 0 && status.st_nlink &&
		    *is_built == (faccessat(lock, MARKER, F_OK, 0) == 0))
			return lock;
		close(lock);
		g_usleep(WAIT_US);
	}
	(void)kerf_fail(error, "Kerf was interrupted" KERF_FIX "run it again");
	return -1;
}

static bool run_command(KerfLauncher *launcher, const char *command, const char *top,
			GError **error)
{
	g_autoptr(GError) failure = NULL;
	const char *fix;

	if (kerf_launcher_do(launcher, command, top, &failure))
		return true;
	fix = g_strrstr(failure->message, KERF_FIX);
	return kerf_fail(error, "%.*s" KERF_FIX "%s", fix ? (int)(fix - failure->message) : -1,
			 failure->message,
			 kerf_process_count_interruptions()
				 ? "run it again"
				 : "make it work in a fresh checkout, which lacks files until you "
				   "git add them");
}

static bool make(const KerfRepository *repository, const KerfBuild *build, const char *command,
		 KerfLauncher *launcher, GError **error)
{
	g_autofree char *activity = g_strdup_printf("building %s", build->version->label);
	g_autofree char *marker = g_build_filename(build->top, "..", MARKER, NULL);
	bool is_made;

	kerf_file_remove_tree(build->top, MAX_DEPTH);
	kerf_launcher_set_activity(launcher, activity);
	is_made = kerf_version_check_out(repository, build->version, build->top, error) &&
		  (!command || run_command(launcher, command, build->top, error)) &&
		  kerf_file_write(marker, "", 0, error);
	kerf_launcher_set_activity(launcher, NULL);
	if (!is_made)
		g_prefix_error(error, "cannot build %s: ", build->version->label);
	return is_made;
}

KerfBuild *kerf_build_get(const KerfRepository *repository, const KerfVersion *version,
			  const char *command, KerfLauncher *launcher, GError **error)
{
	g_autofree char *cache = find_cache(error), *key = make_key(repository, version, command);
	g_autofree char *dir = cache ? g_build_filename(cache, key, NULL) : NULL;
	g_autoptr(KerfBuild) build = g_new0(KerfBuild, 1);
	bool is_built = false;

	build->version = version;
	build->lock = dir ? claim(dir, &is_built, error) : -1;
	if (build->lock < 0)
		return NULL;
	build->top = g_build_filename(dir, "tree", NULL);
	if (!is_built && !make(repository, build, command, launcher, error)) {
		discard(dir, build->lock);
		return NULL;
	}
	utimensat(build->lock, MARKER, NULL, 0);
	flock(build->lock, LOCK_SH);
	if (!is_built)
		evict(cache);
	return g_steal_pointer(&build);
}

void kerf_build_free(KerfBuild *build)
{
	if (!build)
		return;
	close(build->lock);
	g_free(build->top);
	g_free(build);
}
