/* Names the addresses in another tracer's events, from a recording's symbols or from binaries. */
#pragma once

#include <stdbool.h>

#include "recording/symbol_log.h"

typedef struct {
	const char *name;
	const char *module, *file; /* each may be NULL */
	uint32_t line;
	uint32_t number; /* the caller's own; 0 at first */
} KerfCallee;

typedef struct KerfCallees KerfCallees;

/* Unless it @reads_binaries, it knows only what it recalls. @debug_dirs must outlive it. */
KerfCallees *kerf_callees_new(bool reads_binaries, const char *const *debug_dirs);
void kerf_callees_free(KerfCallees *callees);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfCallees, kerf_callees_free)

/* Learns the names that an earlier import stored. */
void kerf_callees_recall(KerfCallees *callees, const KerfSymbols *symbols);

/*
 * Lends the function at @address of the module @path, as its file has it. @build_id is empty if it
 * is not known. With no @path, the address is the process's.
 */
KerfCallee *kerf_callees_find(KerfCallees *callees, const char *path, const char *build_id,
			      uint64_t address);

/* Adds the names that were read from binaries to a recording's symbols. */
void kerf_callees_store(const KerfCallees *callees, KerfSymbolLog *log);

/* Lends strings that say which names could not be read, and why. */
const GPtrArray *kerf_callees_get_notes(const KerfCallees *callees);
