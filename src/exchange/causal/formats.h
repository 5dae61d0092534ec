/*
 * The files that hold causal experiments, as docs/import.md and docs/export.md describe them.
 * The recognisers take a file's start. The readers' errors do not name the file.
 */
#pragma once

#include <stdio.h>

#include "exchange/causal/pool.h"

/* Stands for all code that is not a target, so that the targets keep their shares of the CPU. */
#define KERF_OTHER_SAMPLES "(other)"

bool kerf_coz_recognise(const char *start);
bool kerf_coz_read(KerfPool *pool, const char *path, GError **error);
void kerf_coz_write(const KerfPool *pool, FILE *out);

bool kerf_omnitrace_recognise(const char *start);
bool kerf_omnitrace_read(KerfPool *pool, const char *path, GError **error);
void kerf_omnitrace_write(const KerfPool *pool, FILE *out);
/* The same under Omnitrace's later name, which is all that its later viewer takes. */
void kerf_rocprofsys_write(const KerfPool *pool, FILE *out);

/* Adds the experiments and samples in the tables of a causal profile. */
bool kerf_pool_add_profile(KerfPool *pool, const KerfProfile *profile, GError **error);
