#include "base/system/git.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/file.h"

static GString *read_back(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END);
	GString *text = g_string_set_size(g_string_new(NULL), MAX(size, 0));
	ssize_t count = kerf_file_read_at(fd, text->str, text->len, 0);

	return g_string_truncate(text, MAX(count, 0));
}

/* Returns 0 or an errno. The streams are files, so git gets all its input even if Kerf dies. */
static int spawn(const KerfGitCall *call, const char *const *words, const int streams[3],
		 int *status)
{
	g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
	g_auto(GStrv) environment = g_get_environ(), argv = NULL;
	posix_spawn_file_actions_t actions;
	pid_t pid;
	int cause;

	g_strv_builder_add_many(builder, "git", "-C", call->directory ?: ".", "-c",
				"core.hooksPath=/dev/null", NULL);
	g_strv_builder_addv(builder, (const char **)words);
	argv = g_strv_builder_end(builder);
	for (const char *const *variable = call->variables; variable && *variable; variable++) {
		g_auto(GStrv) parts = g_strsplit(*variable, "=", 2);

		environment = g_environ_setenv(environment, parts[0], parts[1], TRUE);
	}
	posix_spawn_file_actions_init(&actions);
	for (int fd = 0; fd < 3; fd++)
		posix_spawn_file_actions_adddup2(&actions, streams[fd], fd);
	cause = posix_spawnp(&pid, "git", &actions, NULL, argv, environment);
	posix_spawn_file_actions_destroy(&actions);
	return cause ?: TEMP_FAILURE_RETRY(waitpid(pid, status, 0)) < 0 ? errno : 0;
}

static void quote(const char *const *words, int fd, GError **error)
{
	g_autoptr(GString) said = read_back(fd);

	while (**words == '-')
		words += g_str_equal(*words, "-c") ? 2 : 1;
	g_string_truncate(said, strlen(g_strchomp(said->str)));
	g_string_replace(said, "\n", KERF_QUOTE, 0);
	(void)kerf_fail(error, "git %s failed%s%s", *words, said->len ? KERF_QUOTE : "", said->str);
}

GString *kerf_git_run(KerfGitCall call, const char *const *words, GError **error)
{
	int streams[3], status = 0, cause;
	GString *output = NULL;
	uint64_t size = 0;

	for (int fd = 0; fd < 3; fd++)
		streams[fd] = memfd_create("git", MFD_CLOEXEC);
	cause = streams[2] < 0 ||
				(call.input && !kerf_file_append(streams[0], &size, call.input->str,
								 call.input->len)) ||
				lseek(streams[0], 0, SEEK_SET) < 0
			? errno
			: spawn(&call, words, streams, &status);
	if (cause)
		(void)kerf_fail(error, "cannot run git: %s" KERF_FIX "install it",
				g_strerror(cause));
	else if (status)
		quote(words, streams[2], error);
	else
		output = read_back(streams[1]);
	for (int fd = 0; fd < 3; fd++)
		close(streams[fd]);
	return output;
}

char *kerf_git_ask(KerfGitCall call, const char *const *words, GError **error)
{
	GString *output = kerf_git_run(call, words, error);

	if (output && output->len && output->str[output->len - 1] == '\n')
		g_string_truncate(output, output->len - 1);
	return output ? g_string_free(output, FALSE) : NULL;
}

char *kerf_git_find_head(void)
{
	g_autofree char *here = g_get_current_dir();

	for (char *slash = here + strlen(here); slash; slash = strrchr(here, '/')) {
		g_autofree char *path = NULL;

		*slash = 0;
		path = g_strconcat(here, "/.git", NULL);
		if (g_file_test(path, G_FILE_TEST_EXISTS))
			return kerf_git_ask((KerfGitCall){ 0 },
					    KERF_WORDS("rev-parse", "--verify", "HEAD"), NULL);
	}
	return NULL;
}
