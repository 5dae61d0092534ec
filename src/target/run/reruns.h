/* The streams of a program that runs many times: the same input for each run, and its output
 * hidden. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct KerfReruns KerfReruns;

/* With @shows_output the program writes to Kerf's stderr; otherwise to a nameless file in @dir. */
KerfReruns *kerf_reruns_new(const char *dir, bool shows_output);
void kerf_reruns_free(KerfReruns *reruns);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfReruns, kerf_reruns_free)

/* Call it before each run. */
void kerf_reruns_begin(const KerfReruns *reruns);

/* Fails unless @status is 0, and quotes what the program @name printed in its last run. */
bool kerf_reruns_check(const KerfReruns *reruns, const char *name, int status, GError **error);

/* A checksum of that output; NULL if it was shown. */
char *kerf_reruns_sum_output(const KerfReruns *reruns);
