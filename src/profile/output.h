/* A result file that appears whole or not at all. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef struct KerfOutput KerfOutput;

/*
 * Starts writing under a temporary name beside @path, or beside its target if it is a symbolic
 * link. Devices, FIFOs, /dev/stdout and its like are written in place.
 */
KerfOutput *kerf_output_open(const char *path, GError **error);
FILE *kerf_output_get_stream(KerfOutput *output);

/* Lends the temporary name, for a library that opens files itself. NULL when writing in place. */
const char *kerf_output_get_temporary(const KerfOutput *output);

/* Closes the stream and, if every write succeeded, gives the file its name. */
gboolean kerf_output_commit(KerfOutput *output, GError **error);

/* Removes the temporary file unless it was committed. */
void kerf_output_free(KerfOutput *output);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfOutput, kerf_output_free)

/* Flushes @stream, and fails if any write to it did. @name says what it is, for the message. */
gboolean kerf_output_flush(FILE *stream, const char *name, GError **error);
