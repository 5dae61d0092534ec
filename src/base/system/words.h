/* A command that the user gave as one string. */
#pragma once

#include <glib.h>

/*
 * The argv that runs @command. It is split as a shell would split it, unless it uses more of a
 * shell than quotes (pipes, variables, globs, built-ins): then it is given to /bin/sh.
 */
GStrv kerf_words_split(const char *command, GError **error);
