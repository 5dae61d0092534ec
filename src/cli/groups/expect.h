/* --expect, for every command whose result may be a causal profile. */
#pragma once

#include <stdio.h>

#include "cli/option.h"
#include "profile/profile.h"

extern const KerfOptionGroup kerf_expect_options;

/* Fails if one is malformed. Call it before any long work. */
bool kerf_expect_check_options(GError **error);

/*
 * Shows @profile as kerf_result_show() does, with the table expectations if there are any, and then
 * names the unmet ones on stderr. Returns the exit status; KERF_EXIT_ERROR sets @error.
 */
int kerf_expect_show(KerfProfile *profile, FILE *stream, GError **error);
