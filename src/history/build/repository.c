#include "history/build/repository.h"

#include <gio/gio.h>

#include "base/error.h"
#include "base/system/scratch.h"

#define SHORT_HASH 10

KerfRepository *kerf_repository_open(GError **error)
{
	/* A git hook has these, and they would lead a build's own git to the user's index. */
	static const char *const variables[] = { "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE",
						 "GIT_COMMON_DIR", "GIT_PREFIX" };
	g_autoptr(GError) cause = NULL;
	g_autofree char *common = kerf_git_ask((KerfGitCall){ 0 },
					       KERF_WORDS("rev-parse", "--git-common-dir"), &cause);
	g_autofree char *shallow = NULL;
	KerfRepository *repository;

	if (!common) {
		(void)kerf_fail(error,
				"cannot open a git repository here" KERF_CAUSE "%s" KERF_FIX
				"run it within your project's checkout",
				cause->message);
		return NULL;
	}
	repository = g_new(KerfRepository, 1);
	repository->top =
		kerf_git_ask((KerfGitCall){ 0 }, KERF_WORDS("rev-parse", "--show-toplevel"), NULL);
	repository->common = realpath(common, NULL) ?: g_strdup(common);
	for (size_t i = 0; i < G_N_ELEMENTS(variables); i++)
		g_unsetenv(variables[i]);
	shallow = kerf_repository_ask(repository, NULL, "rev-parse", "--is-shallow-repository");
	repository->is_shallow = !g_strcmp0(shallow, "true");
	return repository;
}

void kerf_repository_free(KerfRepository *repository)
{
	if (!repository)
		return;
	g_free(repository->top);
	g_free(repository->common);
	g_free(repository);
}

const char *kerf_repository_advise(const KerfRepository *repository)
{
	return repository->is_shallow
		       ? "this clone is shallow; get the rest with: git fetch --unshallow" KERF_OR
			 "for one more commit: git fetch --deepen=1"
		       : "name one that git log shows, or fetch it first";
}

KerfVersion *kerf_version_resolve(const KerfRepository *repository, const char *revision,
				  GError **error)
{
	g_autofree char *peeled = g_strconcat(revision, "^{commit}", NULL);
	g_autofree char *commit =
		*revision == '-'
			? NULL
			: kerf_repository_ask(repository, NULL, "rev-parse", "--verify", peeled);
	g_autofree char *text =
		commit ? kerf_repository_ask(repository, NULL, "rev-list", "--max-count=1",
					     "--format=%T%n%ct%n%s", commit, "--")
		       : NULL;
	g_auto(GStrv) lines = g_strsplit(text ?: "", "\n", 4);
	KerfVersion *version;

	if (g_strv_length(lines) < 3) {
		(void)kerf_fail(error, "there is no commit %s" KERF_FIX "%s", revision,
				kerf_repository_advise(repository));
		return NULL;
	}
	version = g_new(KerfVersion, 1);
	*version = (KerfVersion){ g_strdup(commit),
				  g_strdup(lines[1]),
				  g_strndup(commit, SHORT_HASH),
				  g_strdup(lines[3] ?: ""),
				  g_ascii_strtoll(lines[2], NULL, 10),
				  false };
	return version;
}

/* By way of a copy of the index, which keeps its times so that git sees the same files as changed.
 */
static char *write_work_tree(const KerfRepository *repository, GError **error)
{
	g_autoptr(KerfScratch) scratch = kerf_scratch_new(NULL, error);
	g_autofree char *own =
		scratch ? kerf_repository_ask(repository, error, "rev-parse", "--absolute-git-dir")
			: NULL;
	g_autofree char *variable =
		own ? g_strdup_printf("GIT_INDEX_FILE=%s/index", scratch->dir) : NULL;
	KerfGitCall call = { repository->top, KERF_WORDS(variable), NULL };
	g_autoptr(GFile) from = own ? g_file_new_build_filename(own, "index", NULL) : NULL;
	g_autoptr(GFile) to = own ? g_file_new_build_filename(scratch->dir, "index", NULL) : NULL;
	g_autofree char *added = NULL;

	if (!own)
		return NULL;
	if (!g_file_copy(from, to, G_FILE_COPY_ALL_METADATA, NULL, NULL, NULL, NULL))
		return kerf_repository_ask(repository, error, "rev-parse", "HEAD^{tree}");
	added = kerf_git_ask(call, KERF_WORDS("-c", "core.splitIndex=false", "add", "--update"),
			     error);
	return added ? kerf_git_ask(call, KERF_WORDS("-c", "core.splitIndex=false", "write-tree"),
				    error)
		     : NULL;
}

KerfVersion *kerf_version_of_work_tree(const KerfRepository *repository, GError **error)
{
	g_autoptr(KerfVersion) head = kerf_version_resolve(repository, "HEAD", error);
	g_autofree char *tree = !head             ? NULL
				: repository->top ? write_work_tree(repository, error)
						  : g_strdup(head->tree);

	if (tree && !g_str_equal(tree, head->tree)) {
		g_free(head->tree);
		g_free(head->label);
		head->tree = g_strdup(tree);
		head->label = g_strdup("the work tree");
		head->is_work_tree = true;
	}
	return tree ? g_steal_pointer(&head) : NULL;
}

void kerf_version_free(KerfVersion *version)
{
	if (!version)
		return;
	g_free(version->commit);
	g_free(version->tree);
	g_free(version->label);
	g_free(version->subject);
	g_free(version);
}

GStrv kerf_repository_list(const KerfRepository *repository, const char *revisions,
			   bool has_ancestors, GError **error)
{
	const char *walk = has_ancestors || strstr(revisions, "..") ? "--topo-order" : "--no-walk";
	g_autofree char *text = *revisions == '-'
					? NULL
					: kerf_repository_ask(repository, NULL, "rev-list",
							      "--reverse", walk, revisions, "--");

	if (text && *text)
		return g_strsplit(text, "\n", -1);
	(void)kerf_fail(error, "there is no commit in %s" KERF_FIX "%s", revisions,
			text ? "write a range as OLD..NEW" : kerf_repository_advise(repository));
	return NULL;
}
