/* A recording being written. It opens at every moment, with whatever has been flushed. */
#pragma once

#include "base/system/guard.h"
#include "recording/metadata.h"
#include "recording/track.h"

typedef struct {
	KerfManifest *manifest;
	KerfSymbolLog *symbols;
	KerfFiles *files;
	KerfStreams *streams;
	uint64_t imported_events; /* those that did not go through @streams */

	char *dir;
	bool replaced_another;
	bool is_too_small; /* its limit is, and a write failed for that */
	int lock;
	int ballast; /* disk space held back, so that a full disk still takes the manifest */
	KerfGuard guard;
	KerfMetadata *metadata;
} KerfWriter;

/* Call it while this process has one thread. Fill in the manifest, then write a checkpoint. */
KerfWriter *kerf_writer_create(const char *dir, GError **error);
void kerf_writer_free(KerfWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfWriter, kerf_writer_free)

/* Keeps the directory within @bytes, by deleting the oldest events. Call it before any write. */
void kerf_writer_limit(KerfWriter *writer, uint64_t bytes);

/* Fails if the streams have met an error. */
bool kerf_writer_check_streams(KerfWriter *writer, GError **error);

bool kerf_writer_save_metadata(KerfWriter *writer, GError **error);
bool kerf_writer_save_digest(KerfWriter *writer, const GByteArray *digest, GError **error);

/* Writes the manifest and the CTF metadata. Flush the streams first. */
bool kerf_writer_checkpoint(KerfWriter *writer, GError **error);

/* The last checkpoint, which may use the space that was held back. */
bool kerf_writer_finish(KerfWriter *writer, GError **error);

/* Removes the recording, and brings back the one that it replaced. */
void kerf_writer_discard(KerfWriter *writer);
