/* The probes of <kerf/probe.h>, from a binary's notes. */
#pragma once

#include "binary/binary.h"
#include "wire/probe.h"

typedef struct {
	uint64_t address;
	const char *name;
	const char *operand; /* where its value is, as the assembler wrote it; or "" */
	uint32_t kind;       /* a KerfProbeKind, unless a later header made it */
	uint32_t line;
	const char *file; /* a base name, or NULL */
} KerfProbe;

/* Lends those that lie in its code, by address. An inlined probe is there once for each copy. */
const KerfProbe *kerf_binary_get_probes(KerfBinary *binary, size_t *count);

/* A table whose keys are const KerfProbe *, in which the copies of one probe are equal. */
GHashTable *kerf_probe_table_new(void);
