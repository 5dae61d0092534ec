/*
 * The sums of a heap profile. They are in shared memory, so that they outlast SIGKILL.
 *
 * A thread has a cell for each stack that it allocates from, and names that stack once, through its
 * ring. Each new peak starts an epoch. A cell notes its live bytes before its first change in an
 * epoch, so what was live at the peak is known with no pass over the cells.
 */
#pragma once

#include <stdbool.h>

#include "wire/ring.h"

#define KERF_HEAP_MAX_FRAMES 128
#define KERF_HEAP_CELL_BITS 22
#define KERF_HEAP_CHUNK_CELLS 64
#define KERF_HEAP_CHUNK_COUNT ((1 << KERF_HEAP_CELL_BITS) / KERF_HEAP_CHUNK_CELLS)
#define KERF_HEAP_PROCESS_COUNT 4096
#define KERF_HEAP_SIZE_CLASSES 38
/* How far a thread's live bytes may run from what it has reported. */
#define KERF_HEAP_BATCH_BYTES (64 << 10)
/* Counts are in fractions, since a sample stands for no whole number of allocations. */
#define KERF_HEAP_ONE 256
/* The mean distance between samples. Blocks of half that size are all taken. */
#define KERF_HEAP_SAMPLE_BYTES (256 << 10)

enum kerf_wire_heap_mode {
	KERF_HEAP_OFF,
	KERF_HEAP_EXACT,
	KERF_HEAP_SAMPLED,
	KERF_HEAP_EVENTS,
};

/* Recordings store these numbers, from 1. */
#define KERF_ALLOCATORS(ALLOCATOR)                                                                 \
	ALLOCATOR(MALLOC, "malloc")                                                                \
	ALLOCATOR(CALLOC, "calloc")                                                                \
	ALLOCATOR(REALLOC, "realloc")                                                              \
	ALLOCATOR(REALLOCARRAY, "reallocarray")                                                    \
	ALLOCATOR(POSIX_MEMALIGN, "posix_memalign")                                                \
	ALLOCATOR(MEMALIGN, "memalign")                                                            \
	ALLOCATOR(ALIGNED_ALLOC, "aligned_alloc")                                                  \
	ALLOCATOR(VALLOC, "valloc")                                                                \
	ALLOCATOR(PVALLOC, "pvalloc")                                                              \
	ALLOCATOR(NEW, "operator new")                                                             \
	ALLOCATOR(MALLOCX, "mallocx")                                                              \
	ALLOCATOR(RALLOCX, "rallocx")

#define KERF_ALLOCATOR_CONSTANT(id, name) KERF_ALLOCATOR_##id,

enum kerf_wire_allocator {
	KERF_ALLOCATOR_NONE,
	KERF_ALLOCATORS(KERF_ALLOCATOR_CONSTANT) KERF_ALLOCATOR_COUNT,
};

struct kerf_wire_heap_cell {
	/* Only its thread writes these. */
	_Alignas(KERF_CACHE_LINE) uint64_t allocations;
	uint64_t bytes, temporaries;
	_Atomic uint64_t frees, freed_bytes;
	volatile uint64_t epoch, bytes_at_peak;
};

struct kerf_wire_heap_process {
	_Alignas(KERF_CACHE_LINE) _Atomic uint32_t pid; /* 0 while it is free */
	_Atomic uint32_t threads;                       /* that have an account */
	_Atomic uint64_t serial;                        /* rising; 0 until it is filled in */
	_Atomic int64_t live;                           /* its part of the total */
	_Atomic uint64_t ended_in;                      /* an epoch, or 0 */
};

/* Belongs to the thread that has the ring with the same index. Kerf settles it when that ends. */
struct kerf_wire_heap_account {
	_Alignas(KERF_APART) uint32_t process; /* 1 + its index; 0 while there is no thread */
	int64_t unreported;
	/* Of all threads that ever had it. Class N is for sizes up to 2^N. */
	struct kerf_wire_heap_size {
		uint64_t allocations, bytes;
	} sizes[KERF_HEAP_SIZE_CLASSES];
};

struct kerf_wire_heap {
	_Atomic int64_t live, peak; /* over all processes, as reported */
	_Atomic int64_t highest;    /* since Kerf last looked */
	_Atomic uint64_t epoch;     /* from 1 */

	_Alignas(KERF_APART) _Atomic uint64_t missed; /* allocations */
	_Atomic uint64_t serials;
	_Atomic uint32_t processes_used, chunks_used; /* none from there on was claimed */
	_Atomic uint32_t first_free_chunk;            /* a hint */

	struct kerf_wire_heap_process processes[KERF_HEAP_PROCESS_COUNT];
	struct kerf_wire_heap_account accounts[KERF_RING_COUNT];
	_Atomic uint16_t owners[KERF_HEAP_CHUNK_COUNT]; /* as in an account */
	struct kerf_wire_heap_cell cells[KERF_HEAP_CHUNK_COUNT * KERF_HEAP_CHUNK_CELLS];
};

static inline uint64_t kerf_wire_heap_get_live(const struct kerf_wire_heap_cell *cell)
{
	uint64_t freed = cell->freed_bytes;

	return cell->bytes > freed ? cell->bytes - freed : 0;
}

/* Moves @bytes, which may be negative, into the totals. Returns the run's. */
static inline int64_t kerf_wire_heap_report(struct kerf_wire_heap *heap,
					    struct kerf_wire_heap_process *process, int64_t bytes)
{
	process->live += bytes;
	return (int64_t)((uint64_t)atomic_fetch_add(&heap->live, bytes) + bytes);
}

/* Its blocks are no part of any later peak. */
static inline void kerf_wire_heap_end(struct kerf_wire_heap *heap,
				      struct kerf_wire_heap_process *process)
{
	if (!process->ended_in)
		process->ended_in = heap->epoch;
	heap->live -= atomic_exchange(&process->live, 0);
}
