/* The file that -o names for an import or an export. "-" is stdout. */
#pragma once

#include <stdbool.h>

#include "profile/output.h"
#include "profile/profile.h"

/*
 * As kerf_output_open(), but of files that hold anything it replaces only those whose start
 * @is_own_kind. @kind names that for the error: "a profile".
 */
KerfOutput *kerf_destination_open(const char *path, bool (*is_own_kind)(const char *start),
				  const char *kind, GError **error);

/* Where to say what was written to @path: stdout, unless that is @path. */
FILE *kerf_destination_get_report_stream(const char *path);

/* Whether a file that starts with @text is a profile that Kerf saved. */
bool kerf_is_saved_profile(const char *text);

/* Saves @profile as JSON. It replaces nothing but another profile. */
bool kerf_destination_save_profile(const KerfProfile *profile, const char *path, GError **error);
