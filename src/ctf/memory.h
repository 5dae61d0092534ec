/* Copying what callers pass into memory that lasts as long as the trace. */
#pragma once

#include "ctf/model.h"

/* These return NULL, with the error set, when memory runs out. They need no lock. */
void *kerf_ctf_allocate(kerf_ctf_trace *trace, size_t size); /* zeroed */
void *kerf_ctf_copy(kerf_ctf_trace *trace, const void *data, size_t size);
const char *kerf_ctf_copy_string(kerf_ctf_trace *trace, const char *text);

void kerf_ctf_free_copies(kerf_ctf_trace *trace);

/* Fills our @size bytes at @ours from a caller's option struct, which may be of another version. */
bool kerf_ctf_read_options(void *ours, size_t size, const void *theirs);
