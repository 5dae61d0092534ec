/* Writes a profile, or whatever stands for one, in another tool's format. */
#pragma once

#include "profile/profile.h"

/* Their names, ending with NULL. */
extern const char *const kerf_export_formats[];

/*
 * @format is an index into those. Says what it did in the result. The output appears whole or not
 * at all, and replaces only a file of the same format.
 */
KerfProfile *kerf_export(const char *path, int format, const char *output, GError **error);
