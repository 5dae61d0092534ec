#include "record/heap.h"

#include "base/units.h"
#include "target/run/process.h"

/* Both intervals grow with the run, so that the recording grows only with its logarithm. */
#define MOST_POINTS_PER_SECOND 100
#define POINT_SHARE_OF_RUN 200
#define FIRST_TOTALS_PER_SECOND 2

/* Counts are in the shared sums' fractions. */
typedef struct {
	KerfHeapTotal ended; /* in processes that have */
	uint64_t epoch;      /* that its peak is of */
	KerfHeapTotal stored;
} Stack;

struct KerfHeap {
	KerfCollector *collector;
	struct kerf_wire_heap *shared;
	GArray *stacks;  /* of Stack, by id */
	GArray *by_cell; /* stacks' ids */
	KerfTrack track;
	uint64_t next_point, next_totals; /* from when measuring began */
	uint64_t stored_live;
};

KerfHeap *kerf_heap_new(KerfCollector *collector)
{
	KerfHeap *heap = g_new0(KerfHeap, 1);
	const KerfSession *session = collector->link->session;

	heap->collector = collector;
	heap->shared = (void *)((char *)session->shared + session->layout.heap);
	heap->shared->epoch = 1;
	heap->stacks = g_array_new(FALSE, TRUE, sizeof(Stack));
	heap->by_cell = g_array_new(FALSE, TRUE, sizeof(uint32_t));
	heap->next_totals = collector->clock.hz / FIRST_TOTALS_PER_SECOND;
	return heap;
}

void kerf_heap_free(KerfHeap *heap)
{
	if (!heap)
		return;
	g_array_unref(heap->stacks);
	g_array_unref(heap->by_cell);
	g_free(heap);
}

void kerf_heap_name_cell(KerfHeap *heap, uint32_t cell, uint32_t stack)
{
	cell %= G_N_ELEMENTS(heap->shared->cells);
	g_array_set_size(heap->by_cell, MAX(heap->by_cell->len, cell + 1));
	g_array_set_size(heap->stacks, MAX(heap->stacks->len, stack + 1));
	g_array_index(heap->by_cell, uint32_t, cell) = stack;
}

uint32_t kerf_heap_get_stack(const KerfHeap *heap, uint32_t cell)
{
	return cell < heap->by_cell->len ? g_array_index(heap->by_cell, uint32_t, cell) : 0;
}

static struct kerf_wire_heap_process *get_process(const KerfHeap *heap, uint32_t number)
{
	return &heap->shared->processes[(number - 1) % KERF_HEAP_PROCESS_COUNT];
}

/* Its main thread may have ended before the others, and then looks like a dead process. */
static bool is_running(const struct kerf_wire_heap_process *process)
{
	uint32_t pid = process->pid;
	g_autoptr(GArray) tids = NULL;

	if (kerf_process_is_alive(pid))
		return true;
	tids = kerf_process_list_threads(pid);
	return tids->len > 1;
}

void kerf_heap_close_account(KerfHeap *heap, unsigned ring)
{
	struct kerf_wire_heap_account *account = &heap->shared->accounts[ring];
	struct kerf_wire_heap_process *process = get_process(heap, account->process);

	if (!account->process)
		return;
	if (!process->ended_in)
		kerf_wire_heap_report(heap->shared, process, account->unreported);
	/* In this order, so that the runtime finds a killed process by the one or the other. */
	process->threads--;
	account->process = account->unreported = 0;
}

static KerfHeapTotal read_cell(const KerfHeap *heap, uint32_t index, uint64_t epoch)
{
	const struct kerf_wire_heap_cell *cell = &heap->shared->cells[index];
	uint64_t ended_in =
		get_process(heap, heap->shared->owners[index / KERF_HEAP_CHUNK_CELLS])->ended_in;
	uint64_t frees = cell->frees, live = kerf_wire_heap_get_live(cell);
	KerfHeapTotal total = { .allocations = cell->allocations,
				.allocated_bytes = cell->bytes,
				.leaked_bytes = live,
				.temporary_allocations = cell->temporaries };

	total.leaked_allocations = total.allocations - MIN(total.allocations, frees);
	if (!ended_in || ended_in >= epoch)
		total.peak_bytes = cell->epoch >= epoch ? cell->bytes_at_peak : live;
	return total;
}

static KerfHeapTotal *get_ended(KerfHeap *heap, uint32_t id, uint64_t epoch)
{
	Stack *stack = &g_array_index(heap->stacks, Stack, id);

	if (stack->epoch != epoch)
		stack->ended.peak_bytes = 0;
	stack->epoch = epoch;
	return &stack->ended;
}

static void free_chunk(KerfHeap *heap, uint32_t chunk, uint64_t epoch)
{
	uint32_t first = chunk * KERF_HEAP_CHUNK_CELLS;

	for (uint32_t cell = first; cell < first + KERF_HEAP_CHUNK_CELLS; cell++) {
		uint32_t stack = kerf_heap_get_stack(heap, cell);
		KerfHeapTotal total = read_cell(heap, cell, epoch);

		if (stack) {
			kerf_heap_total_add(get_ended(heap, stack, epoch), &total);
			kerf_heap_name_cell(heap, cell, 0);
		}
	}
	memset(&heap->shared->cells[first], 0,
	       KERF_HEAP_CHUNK_CELLS * sizeof(*heap->shared->cells));
	heap->shared->owners[chunk] = 0;
	if (chunk < heap->shared->first_free_chunk)
		heap->shared->first_free_chunk = chunk;
}

static void free_process(KerfHeap *heap, uint32_t number)
{
	struct kerf_wire_heap_process *process = get_process(heap, number);
	uint32_t used = heap->shared->chunks_used;
	uint64_t epoch;

	kerf_wire_heap_end(heap->shared, process);
	epoch = heap->shared->epoch;
	for (uint32_t chunk = 1; chunk < MIN(used, KERF_HEAP_CHUNK_COUNT); chunk++)
		if (heap->shared->owners[chunk] == number)
			free_chunk(heap, chunk, epoch);
	process->ended_in = process->serial = 0;
	process->pid = 0;
}

/* It has exited, or exec has put another program in its place. */
static bool is_gone(const KerfHeap *heap, const struct kerf_wire_heap_process *process,
		    uint32_t used)
{
	const struct kerf_wire_heap_process *all = heap->shared->processes;

	if (!process->serial || process->threads)
		return false;
	for (const struct kerf_wire_heap_process *other = all; other < all + used; other++)
		if (other->pid == process->pid && other->serial > process->serial)
			return true;
	/* It may have opened an account since, and ended with records still in its ring. */
	return !is_running(process) && !process->threads;
}

static uint64_t *add_event(KerfHeap *heap, KerfEventClass class, uint64_t time, size_t words)
{
	return kerf_track_add_event(&heap->track, class, time, words);
}

static uint32_t count_accounts(const KerfHeap *heap)
{
	uint32_t used = heap->collector->link->session->shared->rings_used;

	return MIN(used, KERF_RING_COUNT);
}

static void store_live(KerfHeap *heap, uint64_t time)
{
	int64_t highest = atomic_exchange(&heap->shared->highest, 0);
	uint64_t live = heap->shared->live, *payload;

	for (uint32_t i = 0; i < count_accounts(heap); i++) {
		const struct kerf_wire_heap_account *account = &heap->shared->accounts[i];

		if (account->process && !get_process(heap, account->process)->ended_in)
			live += account->unreported;
	}
	live = MAX((int64_t)live, 0);
	if (live == heap->stored_live && highest <= (int64_t)live)
		return;
	payload = add_event(heap, KERF_EVENT_HEAP_LIVE, time, 2);
	payload[0] = heap->stored_live = live;
	payload[1] = MAX(highest, (int64_t)live);
}

static uint64_t to_whole(uint64_t fractions)
{
	return (fractions + KERF_HEAP_ONE / 2) / KERF_HEAP_ONE;
}

static void store_sizes(KerfHeap *heap, uint64_t time)
{
	for (unsigned bits = 0; bits < KERF_HEAP_SIZE_CLASSES; bits++) {
		uint64_t payload[3] = { UINT64_C(1) << bits };

		for (uint32_t i = 0; i < count_accounts(heap); i++) {
			payload[1] += heap->shared->accounts[i].sizes[bits].allocations;
			payload[2] += heap->shared->accounts[i].sizes[bits].bytes;
		}
		payload[1] = to_whole(payload[1]);
		if (payload[1])
			memcpy(add_event(heap, KERF_EVENT_HEAP_SIZE, time, 3), payload,
			       sizeof(payload));
	}
}

/* Under a limit on the size, older events may be gone, so the unchanged are stored again. */
static void store_totals(KerfHeap *heap, uint64_t time)
{
	g_autofree KerfHeapTotal *totals = g_new0(KerfHeapTotal, heap->stacks->len + 1);
	bool stores_all = heap->collector->writer->manifest->max_size;
	uint64_t epoch = heap->shared->epoch;

	for (uint32_t cell = 0; cell < heap->by_cell->len; cell++) {
		uint32_t stack = kerf_heap_get_stack(heap, cell);
		/* Even reading a cell makes its page take memory. */
		KerfHeapTotal total = stack ? read_cell(heap, cell, epoch) : (KerfHeapTotal){ 0 };

		kerf_heap_total_add(&totals[stack], &total);
	}
	for (uint32_t id = 1; id < heap->stacks->len; id++) {
		KerfHeapTotal *total = &totals[id],
			      *stored = &g_array_index(heap->stacks, Stack, id).stored;
		uint64_t *payload;

		kerf_heap_total_add(total, get_ended(heap, id, epoch));
		total->allocations = to_whole(total->allocations);
		total->leaked_allocations = to_whole(total->leaked_allocations);
		total->temporary_allocations = to_whole(total->temporary_allocations);
		if (!total->allocations ||
		    (!stores_all && memcmp(total, stored, sizeof(*total)) == 0))
			continue;
		payload = add_event(heap, KERF_EVENT_HEAP_TOTAL, time, 1 + KERF_HEAP_TOTAL_WORDS);
		payload[0] = id;
		memcpy(payload + 1, total, sizeof(*total));
		*stored = *total;
	}
	store_sizes(heap, time);
}

static void catch_up(KerfHeap *heap, uint32_t pid)
{
	uint32_t used = heap->shared->processes_used;

	if (!heap->track.streams)
		kerf_track_init(&heap->track, heap->collector->writer->streams, KERF_LANE_PERF, pid,
				pid);
	used = MIN(used, KERF_HEAP_PROCESS_COUNT);
	for (uint32_t number = 1; number <= used; number++)
		if (is_gone(heap, get_process(heap, number), used))
			free_process(heap, number);
}

void kerf_heap_step(KerfHeap *heap, uint32_t pid)
{
	const KerfClock *clock = &heap->collector->clock;
	uint64_t now = kerf_clock_now(clock), elapsed = now - clock->opens;

	catch_up(heap, pid);
	if (!kerf_clock_is_open(clock, now))
		return;
	if (elapsed >= heap->next_point) {
		heap->next_point = elapsed + MAX(clock->hz / MOST_POINTS_PER_SECOND,
						 elapsed / POINT_SHARE_OF_RUN);
		store_live(heap, now);
	}
	/* In case Kerf is killed. */
	if (elapsed >= heap->next_totals) {
		heap->next_totals = 2 * elapsed;
		store_totals(heap, now);
	}
}

void kerf_heap_finish(KerfHeap *heap, uint32_t pid)
{
	KerfCollector *collector = heap->collector;
	uint32_t heapless = collector->link->session->shared->heapless_processes;

	catch_up(heap, pid);
	for (uint32_t number = 1; number <= KERF_HEAP_PROCESS_COUNT; number++)
		if (get_process(heap, number)->serial && !get_process(heap, number)->ended_in &&
		    is_running(get_process(heap, number)))
			kerf_notes_add(&collector->notes,
				       "measuring ended while the program ran, so its leaks are "
				       "just the blocks that were live then");
	store_live(heap, collector->clock.closes);
	store_totals(heap, collector->clock.closes);
	kerf_track_close(&heap->track);
	if (heap->shared->missed)
		kerf_notes_warn(&collector->notes,
				"%s allocations were not counted: they came from a signal handler "
				"that had interrupted another, or memory ran out, or there were "
				"over %d threads at once or %s stacks",
				kerf_format_count(heap->shared->missed).text, KERF_RING_COUNT,
				kerf_format_count(G_N_ELEMENTS(heap->shared->cells)).text);
	if (heapless)
		kerf_notes_warn(
			&collector->notes,
			"the heap of %u processes was not profiled: ulimit -v left no room for it",
			heapless);
}
