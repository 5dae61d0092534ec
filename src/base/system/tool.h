/* Running a compiler or a linker to its end. Threads may do so at once. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* In @directory, or here if that is NULL. @output gets all that it printed, or why it could not
 * start. */
bool kerf_tool_run(const char *const *argv, const char *directory, char **output);

/* From now on a tool is ended once @count gives more than 0. NULL undoes that. */
void kerf_tool_stop_when(unsigned (*count)(void));

/* The line of @output that says best what went wrong. */
char *kerf_tool_find_complaint(const char *output);
