/* A profile on disk: one strict JSON document, described in docs/profiles.md. */
#pragma once

#include <stdio.h>

#include "profile/profile.h"

#define KERF_PROFILE_VERSION 1

/* json-c needs up to 23 times a file's size in memory. */
#define KERF_PROFILE_MAX_BYTES (128u << 20)

/* Writes @profile with only @tables (of KerfTable), row by row. The caller checks @out. */
void kerf_profile_write_json(const KerfProfile *profile, const GPtrArray *tables, FILE *out);

/* Writes all of @profile to @path, as kerf_output_open() describes. */
gboolean kerf_profile_save(const KerfProfile *profile, const char *path, GError **error);

/* @path may be a pipe. The caller owns the result. */
KerfProfile *kerf_profile_load(const char *path, GError **error);

/* The same for @size bytes in memory. The error does not name a file. */
KerfProfile *kerf_profile_parse(const char *json, size_t size, GError **error);
