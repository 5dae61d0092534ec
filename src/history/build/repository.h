/* The git repository around the current directory. Nothing here changes its files, index or HEAD.
 */
#pragma once

#include "base/system/git.h"

typedef struct {
	char *top;    /* NULL in a bare one */
	char *common; /* the git directory that its worktrees share */
	bool is_shallow;
} KerfRepository;

/* A commit, or the tracked files as they are now. */
typedef struct {
	char *commit; /* for the work tree, HEAD */
	char *tree;
	char *label; /* a short hash, or "the work tree" */
	char *subject;
	int64_t time;
	bool is_work_tree;
} KerfVersion;

KerfRepository *kerf_repository_open(GError **error);
void kerf_repository_free(KerfRepository *repository);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfRepository, kerf_repository_free)

static inline KerfGitCall kerf_repository_call(const KerfRepository *repository)
{
	return (KerfGitCall){ .directory = repository->top ?: repository->common };
}

/* As kerf_git_ask(), in the repository. */
#define kerf_repository_ask(repository, error, ...)                                                \
	kerf_git_ask(kerf_repository_call(repository), KERF_WORDS(__VA_ARGS__), error)

/* The fix for a commit that is missing, to follow KERF_FIX. */
const char *kerf_repository_advise(const KerfRepository *repository);

KerfVersion *kerf_version_resolve(const KerfRepository *repository, const char *revision,
				  GError **error);
/* HEAD itself if no tracked file has changed. */
KerfVersion *kerf_version_of_work_tree(const KerfRepository *repository, GError **error);
void kerf_version_free(KerfVersion *version);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfVersion, kerf_version_free)

/* The commits of a range such as A..B, or else the one commit, oldest first. */
GStrv kerf_repository_list(const KerfRepository *repository, const char *revisions,
			   bool has_ancestors, GError **error);

/* Fills the new directory @path with @version and its submodules, as a repository that reads
 * this one and never writes it. */
bool kerf_version_check_out(const KerfRepository *repository, const KerfVersion *version,
			    const char *path, GError **error);
