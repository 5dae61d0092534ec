/*
 * Writes symbols.tsv. Lines are only ever appended, and refer only to earlier ones, so any prefix
 * of the file is whole. Each function returns the id of what it added, or found already there.
 */
#pragma once

#include "recording/symbols.h"

typedef struct KerfSymbolLog KerfSymbolLog;

/* Takes over @fd, an empty file. */
KerfSymbolLog *kerf_symbol_log_new(int fd);
void kerf_symbol_log_free(KerfSymbolLog *log);

/* Sets errno on failure, and keeps the lines for another try. */
bool kerf_symbol_log_flush(KerfSymbolLog *log);
/* Enters what has been flushed in @manifest. */
void kerf_symbol_log_account(const KerfSymbolLog *log, KerfManifest *manifest);

uint32_t kerf_symbol_log_add_module(KerfSymbolLog *log, const char *name, const char *path,
				    const char *build_id, bool has_symbols);
uint32_t kerf_symbol_log_intern_function(KerfSymbolLog *log, uint32_t module, const char *name,
					 const char *file, uint32_t line);
uint32_t kerf_symbol_log_add_location(KerfSymbolLog *log, uint32_t function, uint64_t address);
/* Give all of a location's frames in a row, innermost first. */
void kerf_symbol_log_add_frame(KerfSymbolLog *log, uint32_t location, uint32_t function,
			       const char *file, uint32_t line);
uint32_t kerf_symbol_log_intern_stack(KerfSymbolLog *log, uint32_t caller, uint32_t location);
uint32_t kerf_symbol_log_add_hook(KerfSymbolLog *log, KerfStoredHook hook);
uint32_t kerf_symbol_log_add_probe(KerfSymbolLog *log, const KerfStoredProbe *probe);
void kerf_symbol_log_add_mark(KerfSymbolLog *log, const KerfStoredMark *mark);
/* A later line for the same thread replaces an earlier one. */
void kerf_symbol_log_set_thread(KerfSymbolLog *log, const KerfStoredThread *thread);
