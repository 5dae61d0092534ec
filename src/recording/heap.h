/* The payloads of a heap profile's events. docs/recordings.md says what each field means. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "wire/heap.h"

#define KERF_HEAP_TOTAL_FIELDS(FIELD)                                                              \
	FIELD(allocations)                                                                         \
	FIELD(allocated_bytes)                                                                     \
	FIELD(peak_bytes)                                                                          \
	FIELD(leaked_bytes)                                                                        \
	FIELD(leaked_allocations)                                                                  \
	FIELD(temporary_allocations)
#define KERF_HEAP_SIZE_FIELDS(FIELD) FIELD(max_bytes) FIELD(allocations) FIELD(allocated_bytes)
#define KERF_HEAP_LIVE_FIELDS(FIELD) FIELD(live_bytes) FIELD(highest_bytes)

#define KERF_HEAP_MEMBER(name) uint64_t name;

typedef struct {
	KERF_HEAP_TOTAL_FIELDS(KERF_HEAP_MEMBER)
} KerfHeapTotal;

#define KERF_HEAP_TOTAL_WORDS (sizeof(KerfHeapTotal) / sizeof(uint64_t))

static inline void kerf_heap_total_add(KerfHeapTotal *sum, const KerfHeapTotal *more)
{
#define KERF_HEAP_ADD(name) sum->name += more->name;
	KERF_HEAP_TOTAL_FIELDS(KERF_HEAP_ADD)
}

/* The names in the manifest and on the command line, from KERF_HEAP_EXACT on. */
#define KERF_HEAP_MODE_NAMES "exact", "sampled", "events"

static inline const char *kerf_heap_name_mode(enum kerf_wire_heap_mode mode)
{
	return (const char *[]){ NULL, KERF_HEAP_MODE_NAMES }[mode];
}
