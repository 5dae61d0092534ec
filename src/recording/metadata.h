/* Describes the layout of format.h in CTF's terms. */
#pragma once

#include <glib.h>
#include <kerf/ctf.h>

#include "recording/manifest.h"

typedef struct KerfMetadata KerfMetadata;

KerfMetadata *kerf_metadata_new(const char *ctf_dir, GError **error);
void kerf_metadata_free(KerfMetadata *metadata);

const uint8_t *kerf_metadata_get_uuid(const KerfMetadata *metadata);
/* For adding stream classes after Kerf's own, which is number 0. */
kerf_ctf_trace *kerf_metadata_get_trace(const KerfMetadata *metadata);
const kerf_ctf_clock *kerf_metadata_get_clock(const KerfMetadata *metadata);

/* Write the metadata before any of its events. */
bool kerf_metadata_add_probe(KerfMetadata *metadata, uint32_t id, const char *name, uint32_t kind);

/* The size of the file, but for the digits of its clock. */
size_t kerf_metadata_measure(const KerfMetadata *metadata);

/* Replaces the metadata file, with the clock as @manifest now has it. */
bool kerf_metadata_write(KerfMetadata *metadata, const KerfManifest *manifest, GError **error);
