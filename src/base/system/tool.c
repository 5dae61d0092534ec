#include "base/system/tool.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define POLL_MS 50
#define CHUNK_BYTES 16384

static unsigned (*count_stops)(void);

void kerf_tool_stop_when(unsigned (*count)(void))
{
	count_stops = count;
}

/* A compiler's driver does not pass a signal on to its children. */
static void lead_group(gpointer unused G_GNUC_UNUSED)
{
	setpgid(0, 0);
}

/* Reads and closes both of @pipes. */
static void listen_to(GPid pid, struct pollfd pipes[2], GString *texts[2])
{
	while (pipes[0].fd >= 0 || pipes[1].fd >= 0) {
		if (count_stops && count_stops())
			kill(-pid, SIGTERM);
		if (poll(pipes, 2, POLL_MS) <= 0)
			continue;
		for (unsigned i = 0; i < 2; i++) {
			char chunk[CHUNK_BYTES];
			ssize_t size;

			if (!pipes[i].revents)
				continue;
			size = TEMP_FAILURE_RETRY(read(pipes[i].fd, chunk, sizeof(chunk)));
			if (size > 0) {
				g_string_append_len(texts[i], chunk, size);
			} else {
				close(pipes[i].fd);
				pipes[i].fd = -1;
			}
		}
	}
}

bool kerf_tool_run(const char *const *argv, const char *directory, char **output)
{
	/* Kerf reads its messages. */
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
	g_autoptr(GString) printed = g_string_new(NULL), complaints = g_string_new(NULL);
	struct pollfd pipes[2] = { { .events = POLLIN }, { .events = POLLIN } };
	g_autoptr(GError) error = NULL;
	int status = -1;
	GPid pid;

	if (!g_spawn_async_with_pipes(directory, (char **)argv, environment,
				      G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
				      count_stops ? lead_group : NULL, NULL, &pid, NULL,
				      &pipes[0].fd, &pipes[1].fd, &error)) {
		*output = g_strdup(error->message);
		return false;
	}
	listen_to(pid, pipes, (GString *[]){ printed, complaints });
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	*output = g_strconcat(printed->str, complaints->str, NULL);
	return !status;
}

char *kerf_tool_find_complaint(const char *output)
{
	g_auto(GStrv) lines = g_strsplit(output, "\n", -1);

	for (char **line = lines; *line; line++)
		if (strcasestr(*line, "error") || strstr(*line, "relocation"))
			return g_strdup(*line);
	return g_strdup(lines[0] ?: "it failed without a word");
}
