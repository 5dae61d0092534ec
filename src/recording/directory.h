/* Making room for a recording without ever emptying a directory that is something else. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Whether @dir is a recording, what is left of one, or a folder of ranks. */
bool kerf_directory_is_recording(const char *dir);
bool kerf_directory_has_ranks(const char *dir);

/* Fails if @dir holds something that kerf_directory_claim() would refuse to replace. */
bool kerf_directory_check(const char *dir, GError **error);

/*
 * Leaves @dir an empty directory, and returns a descriptor whose lock keeps other recorders out of
 * it, or -1. A recording that was there becomes DIR.old.
 */
int kerf_directory_claim(const char *dir, bool *replaced, GError **error);

/* As that, but @dir stays where it is, and so does its entry @spared. The caller has the lock. */
bool kerf_directory_vacate(const char *dir, const char *spared, GError **error);

/* Replaces the file @name of a recording in one step. A failure also sets errno. */
bool kerf_directory_replace_file(const char *dir, const char *name, const void *data, size_t size,
				 GError **error);

/* Removes the recording in @dir, and brings back the one that it replaced if @restore is set. */
void kerf_directory_discard(const char *dir, bool restore);
