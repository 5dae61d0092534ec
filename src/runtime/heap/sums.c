#include "runtime/heap/sums.h"

#include <linux/futex.h>
#include <time.h>

#include "runtime/emit.h"
#include "runtime/heap/cells.h"
#include "runtime/session.h"
#include "runtime/system.h"
#include "runtime/thread.h"

/* Gaps between samples are one to three times this, so a smaller block has one at most. */
#define LEAST_GAP (KERF_HEAP_SAMPLE_BYTES / 2)
/* Threads that grow together report a new peak only once it is this share higher. */
#define PEAK_MARGIN_DIVISOR 64
/* As clock_getcpuclockid gives it. */
#define CPU_CLOCK_OF_PROCESS(pid) ((int)(~(pid) << 3 | 2))

__thread struct kerf_rt_allocating kerf_rt_allocating __attribute__((tls_model("initial-exec")));
struct kerf_wire_heap *kerf_rt_heap;

static enum kerf_wire_heap_mode mode;
/* Points at 1 + this process's index. A forked child finds that 0. */
static _Atomic uint32_t *own_process;

static bool is_counting(void)
{
	return kerf_rt_heap && kerf_rt_session_is_recording();
}

static struct kerf_wire_heap_process *get_process(uint32_t number)
{
	return &kerf_rt_heap->processes[(number - 1) % KERF_HEAP_PROCESS_COUNT];
}

/* By its clock, since a sandbox is likelier to allow that than kill. */
static bool is_reaped(uint32_t pid)
{
	struct timespec time;

	return kerf_rt_syscall(SYS_clock_gettime, CPU_CLOCK_OF_PROCESS(pid), &time) == -EINVAL;
}

static void end_if_vanished(uint32_t number, bool may_be_killed)
{
	struct kerf_wire_heap_process *process = get_process(number);
	uint32_t pid = process->pid;

	if (number == *own_process || process->ended_in || process->live <= 0)
		return;
	if ((pid == get_process(*own_process)->pid || (may_be_killed && is_reaped(pid))) &&
	    process->pid == pid)
		kerf_wire_heap_end(kerf_rt_heap, process);
}

/*
 * A process that was killed, or replaced by exec, could not take its blocks out of the total. Kerf
 * does that some milliseconds later, which is too late if the next process is already growing.
 */
static __attribute__((noinline)) void end_vanished_processes(void)
{
	struct kerf_wire_heap *heap = kerf_rt_heap;

	for (uint32_t i = 0; i < kerf_rt_session->rings_used && i < KERF_RING_COUNT; i++) {
		const struct kerf_wire_ring *ring = &kerf_rt_session->rings[i];
		uint32_t number =
			ring->life.word & FUTEX_OWNER_DIED ? heap->accounts[i].process : 0;

		if (number)
			end_if_vanished(number, !ring->ended_at);
	}
	/* Kerf may have closed its accounts while it was still dying. */
	for (uint32_t i = 0; i < heap->processes_used && i < KERF_HEAP_PROCESS_COUNT; i++)
		if (heap->processes[i].serial && !heap->processes[i].threads)
			end_if_vanished(i + 1, true);
}

static uint32_t enrol_process(void)
{
	struct kerf_wire_heap *heap = kerf_rt_heap;
	uint32_t pid = *own_process ? 0 : kerf_rt_get_own_pid();

	for (uint32_t i = 0; !*own_process && i < KERF_HEAP_PROCESS_COUNT; i++) {
		struct kerf_wire_heap_process *process = &heap->processes[i];
		uint32_t none = 0;

		if (process->pid || !atomic_compare_exchange_strong(&process->pid, &none, pid))
			continue;
		kerf_rt_raise(&heap->processes_used, i + 1);
		if (atomic_compare_exchange_strong(own_process, &none, i + 1)) {
			process->serial = ++heap->serials;
			end_vanished_processes();
		} else {
			process->pid = 0;
		}
	}
	return *own_process;
}

void kerf_rt_heap_init(void)
{
	const struct kerf_wire_settings *settings = &kerf_rt_session->settings;

	mode = settings->heap_mode;
	if (!mode)
		return;
	own_process = kerf_rt_map_sparse(sizeof(*own_process));
	if (!own_process || !kerf_rt_blocks_init(mode == KERF_HEAP_SAMPLED)) {
		kerf_rt_session->heapless_processes++;
		return;
	}
	kerf_rt_heap = (void *)kerf_rt_session_at(kerf_rt_session->layout.heap);
	/* At once, which tells Kerf that the program before an exec is gone. */
	enrol_process();
}

void kerf_rt_heap_forget(void)
{
	kerf_rt_heap = NULL;
	kerf_rt_blocks_forget();
	if (own_process)
		kerf_rt_syscall(SYS_munmap, own_process, sizeof(*own_process));
	own_process = NULL;
}

void kerf_rt_heap_after_fork(void)
{
	kerf_rt_allocating.random = kerf_rt_allocating.until_sample = 0;
}

void kerf_rt_heap_end_process(void)
{
	if (kerf_rt_heap && *own_process && kerf_rt_get_pid() == kerf_rt_get_own_pid())
		kerf_wire_heap_end(kerf_rt_heap, get_process(*own_process));
}

static __attribute__((noinline)) struct kerf_rt_thread *open_account(void)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_claim();
	uint32_t process = thread ? enrol_process() : 0;

	if (process && !thread->heap_cells)
		thread->heap_cells = kerf_rt_map_sparse(sizeof(*thread->heap_cells));
	if (!process || !thread->heap_cells)
		return NULL;
	kerf_rt_memos_adopt(&thread->heap_cells->memos);
	thread->heap_account =
		&kerf_rt_heap->accounts[thread->writer.ring - kerf_rt_session->rings];
	thread->heap_account->process = process;
	get_process(process)->threads++;
	return thread;
}

static struct kerf_rt_thread *get_thread(void)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();

	return thread && thread->heap_account ? thread : open_account();
}

static int64_t draw(int64_t least, int64_t most)
{
	kerf_rt_allocating.random += UINT64_C(0xda942042e4dd58b5);
	return least + (int64_t)(kerf_rt_mix(kerf_rt_mix(0, kerf_rt_allocating.random), 1) %
				 (most - least));
}

/* As if sampling had always been going on, or short threads would count for too little. */
static int64_t draw_first_gap(void)
{
	int64_t gap;

	kerf_rt_allocating.random = kerf_rt_mix(kerf_arch_cycles(), (uintptr_t)&kerf_rt_allocating);
	do
		gap = draw(0, 3 * LEAST_GAP);
	while (gap >= draw(LEAST_GAP, 3 * LEAST_GAP));
	return gap;
}

/* The hook has already taken the block's size off the distance. */
static bool is_chosen(uint64_t size)
{
	struct kerf_rt_allocating *self = &kerf_rt_allocating;
	int64_t charge = (int64_t)size + KERF_RT_SAMPLE_SURCHARGE;

	if (mode != KERF_HEAP_SAMPLED) {
		self->until_sample = 0;
		return true;
	}
	if (!self->random)
		self->until_sample += draw_first_gap();
	if (charge >= LEAST_GAP)
		self->until_sample += charge;
	else if (self->until_sample < 0)
		self->until_sample += draw(LEAST_GAP, 3 * LEAST_GAP);
	else
		return false;
	return true;
}

/* What a block of @size stands for. */
static struct kerf_wire_heap_size weigh(uint64_t size)
{
	uint64_t charge = size + KERF_RT_SAMPLE_SURCHARGE, allocations;

	if (mode != KERF_HEAP_SAMPLED || charge >= LEAST_GAP)
		return (struct kerf_wire_heap_size){ KERF_HEAP_ONE, size };
	allocations = ((uint64_t)KERF_HEAP_ONE * KERF_HEAP_SAMPLE_BYTES + charge / 2) / charge;
	return (struct kerf_wire_heap_size){ allocations, allocations * size / KERF_HEAP_ONE };
}

static struct kerf_wire_heap_cell *open_cell(uint32_t index)
{
	struct kerf_wire_heap_cell *cell = &kerf_rt_heap->cells[index];
	uint64_t epoch = kerf_rt_heap->epoch;

	if (cell->epoch != epoch) {
		cell->bytes_at_peak = kerf_wire_heap_get_live(cell);
		cell->epoch = epoch;
	}
	return cell;
}

static void report(struct kerf_wire_heap_account *account)
{
	struct kerf_wire_heap *heap = kerf_rt_heap;
	struct kerf_wire_heap_process *process = get_process(account->process);
	int64_t bytes = account->unreported, live = heap->live;

	/* Before a peak that other processes have a part in, and once for each batch of growth. */
	if (live + bytes > heap->peak && live != process->live &&
	    (live + bytes) / KERF_HEAP_BATCH_BYTES != live / KERF_HEAP_BATCH_BYTES)
		end_vanished_processes();
	account->unreported = 0;
	live = kerf_wire_heap_report(heap, process, bytes);
	if (live > heap->highest)
		atomic_store_explicit(&heap->highest, live, memory_order_relaxed);
	if (live > heap->peak) {
		atomic_store_explicit(&heap->peak, live, memory_order_relaxed);
		heap->epoch++;
	}
}

/* Kerf would settle its account later, by when any number of short threads may have ended. */
void kerf_rt_heap_end_thread(void)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();

	kerf_rt_allocating.is_ending = true;
	if (is_counting() && thread && thread->heap_account)
		report(thread->heap_account);
}

/* Only reads the totals until they matter, so that threads do not contend for them. */
static bool is_worth_reporting(const struct kerf_wire_heap_account *account)
{
	int64_t peak = kerf_rt_heap->peak, excess = kerf_rt_heap->live + account->unreported - peak;

	return account->unreported >= KERF_HEAP_BATCH_BYTES || kerf_rt_allocating.is_ending ||
	       (excess > 0 && (get_process(account->process)->threads == 1 ||
			       excess > peak / PEAK_MARGIN_DIVISOR));
}

static bool count(uint64_t address, uint64_t size, enum kerf_wire_allocator allocator,
		  const void *frame)
{
	struct kerf_rt_thread *thread = get_thread();
	uint32_t index = thread ? kerf_rt_cells_find(thread, frame) : 0;
	struct kerf_wire_heap_size weight = weigh(size), *class;
	struct kerf_wire_heap_cell *cell;

	if (!index || !kerf_rt_blocks_put(address, (struct kerf_rt_block){ size, index }))
		return false;
	cell = open_cell(index);
	cell->allocations += weight.allocations;
	cell->bytes += weight.bytes;
	class = &thread->heap_account->sizes[size > 1 ? 64 - __builtin_clzll(size - 1) : 0];
	class->allocations += weight.allocations;
	class->bytes += weight.bytes;
	thread->heap_account->unreported += (int64_t)weight.bytes;
	if (is_worth_reporting(thread->heap_account))
		report(thread->heap_account);
	kerf_rt_allocating.last_cell = index;
	if (mode == KERF_HEAP_EVENTS)
		kerf_rt_emit_block(KERF_TAG_ALLOCATION | allocator, index, address, size);
	return true;
}

void kerf_rt_heap_add(enum kerf_wire_allocator allocator, const void *frame)
{
	struct kerf_rt_allocating *self = &kerf_rt_allocating;
	uint64_t size = self->last_size;

	if (!is_counting()) {
		self->random = self->until_sample = 0;
		return;
	}
	if (!is_chosen(size))
		return;
	/* One allocator resizes by calling another. The old block must go before the new comes. */
	if (self->resized.block.cell)
		kerf_rt_heap_end_resizing(true);
	/* If that frame is no longer above this one, the signal's handler left it by longjmp. */
	if (self->busy_at > (uintptr_t)frame) {
		kerf_rt_heap->missed++;
		return;
	}
	self->busy_at = (uintptr_t)frame;
	atomic_signal_fence(memory_order_seq_cst);
	if (!count(self->last, size < KERF_RT_MAX_BLOCK_BYTES ? size : KERF_RT_MAX_BLOCK_BYTES,
		   allocator, frame))
		kerf_rt_heap->missed++;
	atomic_signal_fence(memory_order_seq_cst);
	self->busy_at = 0;
}

struct kerf_rt_block kerf_rt_heap_take(uint64_t address)
{
	return is_counting() ? kerf_rt_blocks_take(address) : (struct kerf_rt_block){ 0 };
}

void kerf_rt_heap_end_resizing(bool is_freed)
{
	struct kerf_rt_resized resized = kerf_rt_allocating.resized;

	kerf_rt_allocating.resized.block.cell = 0;
	if (resized.block.cell && is_freed)
		kerf_rt_heap_remove(resized.address, resized.block, resized.is_temporary);
	else if (resized.block.cell && is_counting())
		kerf_rt_blocks_put(resized.address, resized.block);
}

void kerf_rt_heap_remove(uint64_t address, struct kerf_rt_block block, bool is_temporary)
{
	struct kerf_wire_heap_size weight = weigh(block.size);
	struct kerf_wire_heap_cell *cell;
	struct kerf_rt_thread *thread;

	if (!is_counting())
		return;
	cell = open_cell(block.cell);
	cell->frees += weight.allocations;
	cell->freed_bytes += weight.bytes;
	if (is_temporary)
		cell->temporaries += weight.allocations;
	thread = get_thread();
	if (!thread) {
		kerf_wire_heap_report(kerf_rt_heap, get_process(*own_process),
				      -(int64_t)weight.bytes);
		return;
	}
	thread->heap_account->unreported -= (int64_t)weight.bytes;
	if (thread->heap_account->unreported <= -KERF_HEAP_BATCH_BYTES ||
	    kerf_rt_allocating.is_ending)
		report(thread->heap_account);
	if (mode == KERF_HEAP_EVENTS)
		kerf_rt_emit_block(KERF_TAG_FREE, block.cell, address, block.size);
}
