/* Fixes what a reader takes of a recording that may still be growing, and losing old streams. */
#pragma once

#include "recording/recording.h"

/*
 * Fills in the manifest, the digest and the streams as they were at one moment: every packet up to
 * some point, and none after it.
 */
bool kerf_snapshot_take(KerfRecording *recording, GError **error);
void kerf_snapshot_clear(KerfRecording *recording);

/* Reads from the stream at @index, as kerf_file_read_at() does. A failure sets @error. */
ssize_t kerf_snapshot_read(const KerfRecording *recording, unsigned index, void *buffer,
			   size_t size, uint64_t offset, GError **error);
