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

/* The lines that can be done without. Under a quota, the first give way first. */
typedef enum {
	KERF_SPARE_THREADS,
	KERF_SPARE_CALLERS,   /* stacks of more than one location */
	KERF_SPARE_LOCATIONS, /* of samples */
	KERF_SPARE_SOURCES,
	KERF_SPARE_KINDS,
} KerfSpareLines;

void kerf_symbol_log_set_quota(KerfSymbolLog *log, uint64_t bytes);
/* Whether more such lines may be added. Threads need no asking. */
bool kerf_symbol_log_admits(KerfSymbolLog *log, KerfSpareLines kind);
bool kerf_symbol_log_has_refused(const KerfSymbolLog *log, KerfSpareLines kind);

/* From now on, also enters the lines in @symbols, but for stacks and threads. */
void kerf_symbol_log_set_mirror(KerfSymbolLog *log, KerfSymbols *symbols);
/* Brings the mirror up to date, whether or not the lines have been flushed. */
void kerf_symbol_log_update_mirror(KerfSymbolLog *log);

/* The size of the file once it is flushed. */
uint64_t kerf_symbol_log_measure(const KerfSymbolLog *log);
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
/* 0 if it is not there. */
uint32_t kerf_symbol_log_find_stack(const KerfSymbolLog *log, uint32_t caller, uint32_t location);
uint32_t kerf_symbol_log_intern_stack(KerfSymbolLog *log, uint32_t caller, uint32_t location);
uint32_t kerf_symbol_log_add_hook(KerfSymbolLog *log, KerfStoredHook hook);
uint32_t kerf_symbol_log_add_probe(KerfSymbolLog *log, const KerfStoredProbe *probe);
void kerf_symbol_log_add_mark(KerfSymbolLog *log, const KerfStoredMark *mark);
/* A later line for the same thread replaces an earlier one. */
void kerf_symbol_log_set_thread(KerfSymbolLog *log, const KerfStoredThread *thread);

/* These are numbered from 1, in the order in which they are added. */
void kerf_symbol_log_add_point(KerfSymbolLog *log, const char *name, bool is_latency);
void kerf_symbol_log_add_target(KerfSymbolLog *log, const char *name);
/* A later line for the same target replaces an earlier one. */
void kerf_symbol_log_set_share(KerfSymbolLog *log, uint32_t id, const KerfStoredTarget *target);
