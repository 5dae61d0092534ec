/*
 * A directory whose .git has only a HEAD and a "commondir" is a worktree to git, with the
 * repository's objects, filters and settings. Since it is not registered, none can be left behind.
 * Once filled it becomes a repository of its own, since a build may run git too.
 */
#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"
#include "history/build/repository.h"

#define MAX_NESTING 8
#define SHA1_DIGITS 40
#define SUBMODULE_MODE "160000 commit "

typedef struct {
	const char *common;
	const char *top; /* the user's checkout of it, or NULL */
	const char *commit, *tree;
} Source;

static bool check_out(const Source *source, const char *path, unsigned depth, GError **error);

static bool write_line(const char *dir, const char *name, const char *line, GError **error)
{
	g_autofree char *path = g_build_filename(dir, name, NULL),
			*text = g_strconcat(line, "\n", NULL);

	return kerf_file_write(path, text, strlen(text), error);
}

static bool make_directory(const char *path, GError **error)
{
	return g_mkdir_with_parents(path, 0777) == 0 ||
	       kerf_fail(error,
			 "cannot make %s: %s" KERF_FIX "free some space, or set XDG_CACHE_HOME",
			 path, g_strerror(errno));
}

static bool write_config(const Source *source, const char *own, GError **error)
{
	g_autoptr(GString) text = g_string_new(source->common);

	g_string_replace(text, "\\", "\\\\", 0);
	g_string_replace(text, "\"", "\\\"", 0);
	g_string_prepend(text, "[include]\npath = \"");
	g_string_append(text, "/config\"\n[core]\nbare = false\nworktree = ..\n");
	g_string_append(
		text, strlen(source->commit) == SHA1_DIGITS
			      ? "repositoryformatversion = 0"
			      : "repositoryformatversion = 1\n[extensions]\nobjectformat = sha256");
	return write_line(own, "config", text->str, error);
}

/*
 * It goes on reading the user's objects and settings, and gets a copy of their refs. As a worktree
 * it would write them too: git submodule update would point the user's submodule at the cache.
 */
static bool detach(const Source *source, KerfGitCall call, const char *own, GError **error)
{
	g_autoptr(GString) refs = kerf_git_run(
		call, KERF_WORDS("for-each-ref", "--format=%(objectname) %(refname)"), error);
	g_autofree char *link = g_build_filename(own, "commondir", NULL),
			*loose = g_build_filename(own, "refs", NULL),
			*packed = g_build_filename(own, "packed-refs", NULL),
			*info = g_build_filename(own, "objects", "info", NULL),
			*objects = g_build_filename(source->common, "objects", NULL),
			*shallow = g_build_filename(source->common, "shallow", NULL), *ends = NULL;

	unlink(link);
	return refs && make_directory(loose, error) && make_directory(info, error) &&
	       write_line(info, "alternates", objects, error) &&
	       kerf_file_write(packed, refs->str, refs->len, error) &&
	       (!g_file_get_contents(shallow, &ends, NULL, NULL) || !*ends ||
		write_line(own, "shallow", g_strchomp(ends), error)) &&
	       write_config(source, own, error);
}

/* Where git keeps it even if the user's checkout no longer has it. */
static char *find_by_name(const Source *source, const char *checkout, const char *path)
{
	g_autoptr(GString) listing =
		kerf_git_run((KerfGitCall){ .directory = checkout },
			     KERF_WORDS("config", "--null", "--file=.gitmodules", "--get-regexp",
					"^submodule\\..*\\.path$"),
			     NULL);

	for (char *entry = listing ? listing->str : ""; *entry; entry += strlen(entry) + 1) {
		const char *value = strchr(entry, '\n');
		g_autofree char *name = value ? g_strndup(entry + strlen("submodule."),
							  value - entry - strlen("submodule..path"))
					      : NULL;

		if (value && g_str_equal(value + 1, path) && !strstr(name, ".."))
			return g_build_filename(source->common, "modules", name, NULL);
	}
	return NULL;
}

static char *find_submodule(const Source *source, const char *top, const char *checkout,
			    const char *path)
{
	g_autofree char *link = top ? g_build_filename(top, ".git", NULL) : NULL;
	g_autofree char *common =
		link && g_file_test(link, G_FILE_TEST_EXISTS)
			? kerf_git_ask((KerfGitCall){ .directory = top },
				       KERF_WORDS("rev-parse", "--git-common-dir"), NULL)
			: NULL;

	return common ? g_canonicalize_filename(common, top) : find_by_name(source, checkout, path);
}

/* One that the user has never fetched stays empty, as it is for them. */
static bool add_submodule(const Source *source, const char *checkout, const char *path,
			  const char *commit, unsigned depth, GError **error)
{
	g_autofree char *top = source->top ? g_build_filename(source->top, path, NULL) : NULL;
	g_autofree char *common = find_submodule(source, top, checkout, path);
	g_autofree char *target = g_build_filename(checkout, path, NULL);
	g_autoptr(GError) cause = NULL;

	return !common || !g_file_test(common, G_FILE_TEST_IS_DIR) ||
	       check_out(&(Source){ common, top, commit, commit }, target, depth + 1, &cause) ||
	       kerf_fail(error,
			 "cannot check out the submodule %s at %s" KERF_CAUSE "%s" KERF_FIX
			 "fetch that commit: git submodule foreach --recursive git fetch",
			 path, commit, cause->message);
}

static bool check_out(const Source *source, const char *path, unsigned depth, GError **error)
{
	g_autofree char *own = g_build_filename(path, ".git", NULL);
	g_autofree char *own_variable = g_strconcat("GIT_DIR=", own, NULL),
			*top_variable = g_strconcat("GIT_WORK_TREE=", path, NULL);
	KerfGitCall call = { path, KERF_WORDS(own_variable, top_variable), NULL };
	g_autoptr(GString) said = NULL, listing = NULL;

	if (depth > MAX_NESTING)
		return kerf_fail(error, "submodules are nested over %d deep", MAX_NESTING);
	if (!make_directory(own, error) || !write_line(own, "commondir", source->common, error) ||
	    !write_line(own, "HEAD", source->commit, error) ||
	    !(said = kerf_git_run(call,
				  KERF_WORDS("-c", "core.fsmonitor=false", "read-tree", "--reset",
					     "-u", "--no-sparse-checkout",
					     "--no-recurse-submodules", source->tree),
				  error)) ||
	    !(listing =
		      kerf_git_run(call, KERF_WORDS("ls-tree", "-r", "-z", source->tree), error)) ||
	    !detach(source, call, own, error))
		return false;
	for (char *entry = listing->str, *next; *entry; entry = next) {
		char *tab = strchr(entry, '\t');

		next = entry + strlen(entry) + 1;
		if (!tab || !g_str_has_prefix(entry, SUBMODULE_MODE))
			continue;
		*tab = 0;
		if (!add_submodule(source, path, tab + 1, entry + strlen(SUBMODULE_MODE), depth,
				   error))
			return false;
	}
	return true;
}

bool kerf_version_check_out(const KerfRepository *repository, const KerfVersion *version,
			    const char *path, GError **error)
{
	return check_out(
		&(Source){ repository->common, repository->top, version->commit, version->tree },
		path, 0, error);
}
