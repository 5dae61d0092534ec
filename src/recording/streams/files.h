/*
 * The stream files of a recording that is being written, and the limit on its size.
 *
 * Under a limit, files are written in generations, and the oldest generation is deleted before
 * anything would outgrow the limit. The manifest is told first, so it never names a missing file.
 */
#pragma once

#include "recording/format.h"
#include "recording/manifest.h"

#define KERF_LEAST_MAX_SIZE ((uint64_t)256 << 10)
/* The errno for what does not fit even with all events deleted. */
#define KERF_ERRNO_NO_ROOM EMSGSIZE

/* The files that are not streams. */
typedef enum {
	KERF_PART_MANIFEST,
	KERF_PART_METADATA,
	KERF_PART_SYMBOLS,
	KERF_PART_DIGEST,
	KERF_PART_COUNT,
} KerfFilePart;

typedef struct KerfFiles KerfFiles;

/* Zeroed, or once its generation has ended, it gets a new file with the next packet. */
typedef struct {
	uint64_t number_plus_one;
} KerfFileHandle;

KerfFiles *kerf_files_new(const char *dir, const uint8_t *uuid);
void kerf_files_free(KerfFiles *files);

/* Call it before anything is written. @bytes is at least KERF_LEAST_MAX_SIZE. */
void kerf_files_set_limit(KerfFiles *files, uint64_t bytes);
/* 0 if there is none. */
uint64_t kerf_files_get_limit(const KerfFiles *files);

/* Makes room for @part to become @bytes long. Sets errno on failure. */
bool kerf_files_reserve(KerfFiles *files, KerfFilePart part, uint64_t bytes);

/*
 * Appends a packet of @words, header included. Of that the caller fills in the times and the
 * thread, and as discarded what was lost just before it. Sets errno on failure.
 */
bool kerf_files_append(KerfFiles *files, KerfFileHandle *handle, uint64_t *packet, size_t words,
		       uint64_t events);

/* Whether the caller should write all that is pending and end the generation: a clean cut. */
bool kerf_files_want_new_generation(const KerfFiles *files);
bool kerf_files_end_generation(KerfFiles *files);

/* Enters the streams, and what has aged out, in @manifest. */
void kerf_files_account(const KerfFiles *files, KerfManifest *manifest);
