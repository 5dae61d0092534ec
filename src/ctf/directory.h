/* A trace's files. Whatever fails, they hold whole packets and metadata that describes them. */
#pragma once

#include "ctf/model.h"

/* Babeltrace takes any other file in the directory for a stream, unless it is hidden. */
#define KERF_CTF_METADATA_DRAFT ".metadata.tmp"

/* Sets the trace's directory, which must hold no other trace unless told to @replace it. */
bool kerf_ctf_open_directory(kerf_ctf_trace *trace, const char *dir, bool replace);

/* Writes the metadata if it has changed. Takes the trace's lock. */
bool kerf_ctf_update_metadata(kerf_ctf_trace *trace);

/* Creates an empty stream file, which readers pass over. errno is EEXIST if the name is taken. */
bool kerf_ctf_create_file(const kerf_ctf_trace *trace, const char *name);

/* Appends all of @bytes, or nothing, to a file that is @file_size long. */
bool kerf_ctf_append(const kerf_ctf_trace *trace, const char *name, uint64_t file_size,
		     const uint8_t *bytes, size_t size);
