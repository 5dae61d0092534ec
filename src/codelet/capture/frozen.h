/*
 * A snapshot of a process's memory: a fork of it that never runs. It is Kerf's child and has no
 * descriptors, so the program cannot tell that it is there.
 */
#pragma once

#include "codelet/capture/ptrace/puppet.h"
#include "target/proc.h"

typedef struct {
	pid_t pid;
	int memory;
	GArray *maps;         /* KerfProcMap, less the kernel's own */
	GPtrArray *residency; /* once surveyed: for each, a byte for each page; or NULL if all or
				 none have contents */
} KerfFrozen;

/* The maps of a process, less the kernel's own. */
GArray *kerf_frozen_read_maps(pid_t tid);

/* @memory is that of @thread's process, whose other threads are stopped. Sets errno on failure. */
KerfFrozen *kerf_frozen_take(KerfPuppet *thread, int memory);
void kerf_frozen_free(KerfFrozen *snapshot);

/* Gives the process, whose memory is @memory, its own pages again, so that a write costs no fault.
 */
void kerf_frozen_unshare(KerfFrozen *snapshot, int memory);

/* Notes which pages have contents. Call it before reading any. False if there are too many. */
bool kerf_frozen_survey(KerfFrozen *snapshot);
/* Otherwise the page is unmapped, or the next use of it will fault and find zeros. */
bool kerf_frozen_has_contents(const KerfFrozen *snapshot, uint64_t page);
/* Fills @bytes with @count pages; with zeros where there are none. */
void kerf_frozen_read(const KerfFrozen *snapshot, uint64_t page, size_t count, uint8_t *bytes);

const KerfProcMap *kerf_frozen_find_map(const KerfFrozen *snapshot, uint64_t address);
/* The starts of the maps that are mostly in huge pages, as a set. */
GHashTable *kerf_frozen_find_huge_maps(const KerfFrozen *snapshot);

static inline bool kerf_map_is_anonymous(const KerfProcMap *map)
{
	return !map->is_shared && *map->path != '/' && !g_str_equal(map->path, "[vdso]");
}
