/* The names of causal targets, which are functions or FILE:LINE, and the sites that select them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* The file of a @name that is FILE:LINE, which the caller owns; or else NULL. */
char *kerf_target_name_split(const char *name, unsigned *line);

/* Whether @wanted is @name itself, or a site that names it. */
bool kerf_target_name_matches(const char *wanted, const char *name);
