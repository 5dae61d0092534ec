/* What other code needs to be linked with a binary that is running: its symbols and its TLS. */
#pragma once

#include "binary/binary.h"

/* @file is the source file of a local symbol, and NULL for a global one. */
typedef void (*KerfDefinitionVisitor)(const char *name, const char *file, const Elf64_Sym *entry,
				      void *data);

/* Visits its exports in their default versions, or else all of its full symbol table. */
void kerf_binary_visit_definitions(KerfBinary *binary, bool only_exports,
				   KerfDefinitionVisitor visit, void *data);

typedef struct {
	uint64_t size;        /* of its block, as aligned; 0 if it has none */
	uint64_t module_slot; /* a word in which the loader puts its number; or 0 */
	uint64_t offset_slot; /* one that gets the distance from the thread pointer to @offset in
				 it; or 0 */
	uint64_t offset;
} KerfTls;

KerfTls kerf_binary_get_tls(const KerfBinary *binary);

/* The words that the loader fills in at each import's first call. Returns their size, or 0. */
uint64_t kerf_binary_find_lazy_slots(const KerfBinary *binary, uint64_t *address);
