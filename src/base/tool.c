#include "base/tool.h"

#include <string.h>

bool kerf_tool_run(const char *const *argv, const char *directory, char **output)
{
	/* Kerf reads its messages. */
	g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), "LC_ALL", "C", TRUE);
	g_autofree char *printed = NULL, *complaints = NULL;
	g_autoptr(GError) error = NULL;
	int status;

	if (!g_spawn_sync(directory, (char **)argv, environment, G_SPAWN_SEARCH_PATH, NULL, NULL,
			  &printed, &complaints, &status, &error)) {
		*output = g_strdup(error->message);
		return false;
	}
	*output = g_strconcat(printed, complaints, NULL);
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
