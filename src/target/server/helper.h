/* A command that Kerf runs beside the program, unmeasured, in a process group of its own. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
	const char *text;
	pid_t pid;  /* 0 while it does not run */
	int status; /* of its last run, as a shell gives it */

	GStrv argv;
	char *path;
	int output; /* what its last run printed; -1 if that is shown */
} KerfHelper;

/* Fails if @text, which must outlive the result, names nothing that can be run. */
KerfHelper *kerf_helper_new(const char *text, bool shows_output, GError **error);
void kerf_helper_free(KerfHelper *helper);

bool kerf_helper_start(KerfHelper *helper, GError **error);
/* Returns false while it runs. */
bool kerf_helper_reap(KerfHelper *helper);
/* Ends it if it runs, with all that it started. */
void kerf_helper_stop(KerfHelper *helper);

/* The end of what was printed to the file @output, or -1, as KERF_QUOTE lines for an error. */
char *kerf_quote_output(int output);
char *kerf_quote_text(const char *text);
