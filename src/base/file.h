/* Reading files that may be anything, and writing without leaving half a record. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Opens a regular file for reading, and never blocks on a FIFO. Returns -1 on failure. */
int kerf_file_open(const char *path, uint64_t *size, GError **error);

/* Reads up to @size bytes at @offset; fewer only at the end of the file. -1 sets errno. */
ssize_t kerf_file_read_at(int fd, void *buffer, size_t size, uint64_t offset);

/* A whole regular file of at most @limit bytes, with a NUL after it. */
char *kerf_file_read(const char *path, size_t limit, size_t *size, GError **error);

const char *kerf_file_skip_bom(const char *text);

/*
 * Writes all of @data at @*size, the end of the file, and advances that. On failure the file is cut
 * back to what it was, and errno is set.
 */
bool kerf_file_append(int fd, uint64_t *size, const void *data, size_t length);

/* @path if it ends in @base_name, or that is NULL; or else @base_name. Either may be NULL. */
const char *kerf_path_complete(const char *base_name, const char *path);

/* Lets this process, and those that it starts, open as many files as the hard limit allows. */
void kerf_file_allow_many(void);

/* Removes @path and what is in it, @depth levels down. Links are removed, never followed. */
void kerf_file_remove_tree(const char *path, int depth);

/* Makes @path a private file with these contents, for a scratch folder: not in one step. Keeps
 * errno. */
bool kerf_file_write(const char *path, const void *data, size_t size, GError **error);

/*
 * Creates the private folder @dir, or takes over one that is empty or holds the file @marker.
 * Returns a descriptor whose lock keeps other Kerfs out, or -1. The errors call such a folder
 * @what, and say that @option names another.
 */
int kerf_folder_lock(const char *dir, const char *marker, const char *what, const char *option,
		     GError **error);
