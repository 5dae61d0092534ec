/* Gives each of a thread's stacks its cell in the shared sums. */
#pragma once

#include "runtime/heap/memo.h"

/* It stays with its ring, so that a process's short threads share their cells. */
struct kerf_rt_cells {
	uint32_t next; /* in the thread's chunk, unless it is at the start of one */
	uint64_t count, capacity;
	struct kerf_rt_cell_entry *entries; /* by the hash of the frames */
	struct kerf_rt_memos memos;
};

struct kerf_rt_thread;

/* The cell for the caller of the function with that @frame, or 0 if there is no room. */
uint32_t kerf_rt_cells_find(struct kerf_rt_thread *thread, const void *frame);

/* Takes NULL. */
void kerf_rt_cells_free(struct kerf_rt_cells *cells);
