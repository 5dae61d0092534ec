/* Running git's plumbing. It starts no thread, and the user's hooks do not run. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	const char *directory;        /* NULL for this one */
	const char *const *variables; /* NAME=VALUE, ending with NULL; or NULL */
	const GString *input;         /* or NULL */
} KerfGitCall;

/* All that it prints. @words follow "git", and end with NULL. An error quotes git. */
GString *kerf_git_run(KerfGitCall call, const char *const *words, GError **error);

#define KERF_WORDS(...) ((const char *const[]){ __VA_ARGS__, NULL })

/* The same as a string, less the end of its last line. */
char *kerf_git_ask(KerfGitCall call, const char *const *words, GError **error);

/* The commit that is checked out here, or NULL. Outside a repository it runs nothing. */
char *kerf_git_find_head(void);
