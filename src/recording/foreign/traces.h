/* Finding CTF traces on disk, and the file at fault in a damaged one. */
#pragma once

#include "recording/foreign/decoder.h"

#define KERF_METADATA_FILE "metadata"

/*
 * The directories in or below @root that hold a trace, less any that are part of a recording.
 * Having none is an error, and so are streams without metadata and files that cannot be read.
 */
GPtrArray *kerf_traces_find(const char *root, GError **error);

/* Sets @error after a decoder has failed on @dirs. It reads each file alone to find the bad one. */
void kerf_traces_blame(const GPtrArray *dirs, const KerfDecoderState *failure, GError **error);
