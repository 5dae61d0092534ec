#include "runtime/heap/cells.h"

#include "runtime/emit.h"
#include "runtime/heap/sums.h"
#include "runtime/stack.h"
#include "runtime/system.h"
#include "runtime/thread.h"

#define FIRST_CAPACITY 256

struct kerf_rt_cell_entry {
	uint64_t hash;
	uint32_t cell;
};

static struct kerf_rt_cell_entry *find_entry(struct kerf_rt_cell_entry *entries, uint64_t capacity,
					     uint64_t hash)
{
	for (uint64_t probe = hash;; probe++) {
		struct kerf_rt_cell_entry *entry = &entries[probe & (capacity - 1)];

		if (!entry->cell || entry->hash == hash)
			return entry;
	}
}

static void free_entries(struct kerf_rt_cells *cells)
{
	if (cells->entries)
		kerf_rt_syscall(SYS_munmap, cells->entries,
				cells->capacity * sizeof(*cells->entries));
}

static bool grow(struct kerf_rt_cells *cells)
{
	uint64_t capacity = cells->capacity ? 2 * cells->capacity : FIRST_CAPACITY;
	struct kerf_rt_cell_entry *entries = kerf_rt_map_sparse(capacity * sizeof(*entries));

	if (!entries)
		return false;
	for (uint64_t i = 0; i < cells->capacity; i++)
		if (cells->entries[i].cell)
			*find_entry(entries, capacity, cells->entries[i].hash) = cells->entries[i];
	free_entries(cells);
	cells->entries = entries;
	cells->capacity = capacity;
	return true;
}

/* Chunk 0 is left out, so that no cell is 0. Returns 0 if none is free. */
static uint32_t claim_chunk(uint32_t owner)
{
	struct kerf_wire_heap *heap = kerf_rt_heap;
	uint32_t first = heap->first_free_chunk;

	for (uint32_t chunk = first ?: 1; chunk < KERF_HEAP_CHUNK_COUNT; chunk++) {
		uint16_t none = 0;

		if (!heap->owners[chunk] &&
		    atomic_compare_exchange_strong(&heap->owners[chunk], &none, owner)) {
			kerf_rt_raise(&heap->chunks_used, chunk + 1);
			atomic_compare_exchange_strong(&heap->first_free_chunk, &first, chunk + 1);
			return chunk;
		}
	}
	return 0;
}

static uint32_t add_cell(struct kerf_rt_thread *thread)
{
	struct kerf_rt_cells *cells = thread->heap_cells;
	const struct kerf_rt_memos *memos = &cells->memos;

	if (cells->next % KERF_HEAP_CHUNK_CELLS == 0)
		cells->next = claim_chunk(thread->heap_account->process) * KERF_HEAP_CHUNK_CELLS;
	if (!cells->next || !kerf_rt_await_room(thread))
		return 0;
	kerf_rt_name_cell(&thread->writer, cells->next, memos->frames, memos->frame_count,
			  memos->is_cut);
	cells->count++;
	return cells->next++;
}

static __attribute__((noinline)) uint32_t walk_to_cell(struct kerf_rt_thread *thread,
						       const void *frame)
{
	struct kerf_rt_cells *cells = thread->heap_cells;
	struct kerf_rt_memos *memos = &cells->memos;
	/* After dlclose the same addresses may be other code. */
	uint64_t hash = kerf_rt_mix(1, memos->unloads);
	struct kerf_rt_cell_entry *entry;

	if (cells->count >= cells->capacity / 2 && !grow(cells))
		return 0;
	kerf_rt_memos_walk(memos, frame);
	for (uint32_t i = 0; i < memos->frame_count; i++)
		hash = kerf_rt_mix(hash, memos->frames[i]);
	entry = find_entry(cells->entries, cells->capacity, hash);
	if (!entry->cell)
		*entry = (struct kerf_rt_cell_entry){ hash, add_cell(thread) };
	if (entry->cell)
		kerf_rt_memos_store(memos, entry->cell);
	return entry->cell;
}

uint32_t kerf_rt_cells_find(struct kerf_rt_thread *thread, const void *frame)
{
	return kerf_rt_memos_find(&thread->heap_cells->memos, frame) ?: walk_to_cell(thread, frame);
}

void kerf_rt_cells_free(struct kerf_rt_cells *cells)
{
	if (!cells)
		return;
	free_entries(cells);
	kerf_rt_syscall(SYS_munmap, cells, sizeof(*cells));
}
