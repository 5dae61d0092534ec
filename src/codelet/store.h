/* A codelet on disk: a directory that only its owner can read. The files are untrusted. */
#pragma once

#include "codelet/codelet.h"

#define KERF_CODELET_VERSION 1

bool kerf_codelet_exists(const char *dir);

/* Fails unless saving to @dir would replace nothing but a codelet. */
bool kerf_codelet_check_place(const char *dir, GError **error);
/* Does nothing unless @dir is a codelet and no more. */
void kerf_codelet_remove(const char *dir);

/* It appears whole or not at all. */
bool kerf_codelet_save(const KerfCodelet *codelet, const char *dir, GError **error);
KerfCodelet *kerf_codelet_load(const char *dir, GError **error);
KerfCodelet *kerf_codelet_load_whole(const char *dir, GError **error);

/* Calls of one function that together stand for some of a program's time. */
typedef struct {
	GPtrArray *paths;
	GArray *weights;     /* double */
	double coverage_pct; /* NaN if it is not known */
} KerfCodeletGroup;

KerfCodeletGroup *kerf_codelet_group_new(double coverage_pct);
void kerf_codelet_group_add(KerfCodeletGroup *group, const char *path, double weight);
void kerf_codelet_group_free(KerfCodeletGroup *group);

/* The paths of the codelets in @dir, in the order of their names and numbers. */
GPtrArray *kerf_codelet_list(const char *dir);
