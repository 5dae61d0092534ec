/*
 * Gives addresses their ids in the recording. Function names are stored as they first occur. Lines
 * and inlined frames wait for the end, because DWARF is slow and is best read in one batch.
 */
#pragma once

#include "recording/symbol_log.h"
#include "target/plan/planner.h"

typedef struct KerfNamer KerfNamer;

KerfNamer *kerf_namer_new(KerfSymbolLog *log);
void kerf_namer_free(KerfNamer *namer);

/* The location of @address, as the module's file has it. */
uint32_t kerf_namer_locate(KerfNamer *namer, KerfModule *module, uint64_t address);
/* Whether a sample's address has a location, or there is room for one. */
bool kerf_namer_has_room_for(KerfNamer *namer, KerfModule *module, uint64_t address);
/* The location of one of the KERF_FRAME names. */
uint32_t kerf_namer_locate_special(KerfNamer *namer, const char *name);

typedef struct {
	KerfModule *module;
	const KerfFunction *function; /* NULL where there is none */
	uint64_t address;
} KerfLocatedCode;

KerfLocatedCode kerf_namer_get_code(const KerfNamer *namer, uint32_t location);

/* Each call makes a new id. 0 once there are no more. A scope is both a hook and a probe. */
uint32_t kerf_namer_add_hook(KerfNamer *namer, const KerfHook *hook);
uint32_t kerf_namer_add_probe(KerfNamer *namer, const KerfHook *hook, uint32_t scope_hook);

/* Adds source lines to all locations. Returns false if @should_stop cut that short. */
bool kerf_namer_add_sources(KerfNamer *namer, bool (*should_stop)(void *data), void *data);
