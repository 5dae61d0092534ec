/* The options that say how and where a command shows its profile, and the showing of it. */
#pragma once

#include "cli/option.h"
#include "profile/profile.h"

#include <stdio.h>

/* --format, --table, --limit, --all and --open. */
extern const KerfOptionGroup kerf_result_options;
/* -o, for a command that makes no artefact of its own. List it just before the others. */
extern const KerfOptionGroup kerf_result_file_options;

/*
 * Fails if the options cannot work together, or with a result that has the tables of @like, which
 * may be NULL. Call it before any long work.
 */
bool kerf_result_check_options(const KerfProfile *like, GError **error);

/* The names that --table gave, ending with NULL, or NULL. */
const char *const *kerf_result_get_tables(void);

/* Whether the result will hold the table @name, given that text shows it only on request. */
bool kerf_result_may_show(const char *name);
/* Either table of stacks, which are costly to fill. */
bool kerf_result_may_show_stacks(void);

/* Whether -o names a file for it. */
bool kerf_result_has_file(void);
/* Says where to look, if the result went to a file and so the user has seen nothing. */
void kerf_result_note_failed_check(void);
/* Whether it is shown as HTML. */
bool kerf_result_is_page(void);

/* Renders @profile into the file that -o named, or else on @stream: stdout or stderr. */
bool kerf_result_show(const KerfProfile *profile, FILE *stream, GError **error);
