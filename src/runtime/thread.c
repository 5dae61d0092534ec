#include "runtime/thread.h"

#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>

#include "runtime/attach.h"
#include "runtime/heap/cells.h"
#include "runtime/session.h"
#include "runtime/system.h"

/* As pthread_getcpuclockid gives it. */
#define CPU_CLOCK_OF_THREAD(tid) ((int)(~(tid) << 3 | 6))

/*
 * The kernel zeroes this in a forked child, however the fork was made. So the child's first event
 * finds no ring and claims one, instead of writing to its parent's.
 */
static struct {
	uint32_t pid;
	struct kerf_rt_thread threads[KERF_RING_COUNT]; /* by ring */
} * process;

struct kerf_wire_writer kerf_rt_no_writer;
static struct kerf_wire_writer renounced;
__thread struct kerf_wire_writer *kerf_rt_writer __attribute__((tls_model("initial-exec"))) =
	&kerf_rt_no_writer;

/* From the thread pointer; the same in every thread. 0 if the list is not laid out as expected. */
static ptrdiff_t robust_list_offset;
/* Likewise, of the copy of its id that glibc keeps a little before that list. */
static ptrdiff_t tid_offset;

bool kerf_rt_threads_init(void)
{
	const long word_offset = -(long)offsetof(struct kerf_wire_life, next);
	struct robust_list_head *list = NULL;
	uint32_t tid = kerf_rt_syscall(SYS_gettid);
	size_t size;

	process = kerf_rt_map(0, sizeof(*process));
	if (!process || kerf_rt_syscall(SYS_madvise, process, sizeof(*process), MADV_WIPEONFORK))
		return false;
	process->pid = kerf_rt_syscall(SYS_getpid);
	kerf_rt_syscall(SYS_get_robust_list, 0, &list, &size);
	if (list && list->futex_offset == word_offset)
		robust_list_offset = (char *)list - kerf_arch_thread_pointer();
	for (ptrdiff_t at = robust_list_offset; at > 0 && !tid_offset; at -= sizeof(uint32_t))
		if (*(uint32_t *)(kerf_arch_thread_pointer() + at) == tid)
			tid_offset = at;
	return true;
}

/* Does what locking a robust mutex does. Links point at a @next, which follows its @previous. */
static void link_life(struct kerf_wire_life *life, uint32_t tid)
{
	void **first = (void **)(kerf_arch_thread_pointer() + robust_list_offset);
	void **second;

	life->word = tid;
	/* Entries could not be taken out again safely, so then Kerf looks for ended threads. */
	if (kerf_rt_control.is_attached || !robust_list_offset || !*first)
		return;
	second = (void **)((uintptr_t)*first & ~(uintptr_t)1);
	second[-1] = &life->next;
	life->next = *first;
	life->previous = first;
	atomic_signal_fence(memory_order_seq_cst);
	*first = &life->next;
}

static int claim_free_ring(void)
{
	struct kerf_wire_session *session = kerf_rt_session;

	for (uint32_t index = 0; index < KERF_RING_COUNT; index++) {
		_Atomic uint32_t *state = &session->rings[index].state;
		uint32_t expected = KERF_RING_FREE;

		if (*state != KERF_RING_FREE ||
		    !atomic_compare_exchange_strong(state, &expected, KERF_RING_CLAIMED))
			continue;
		kerf_rt_raise(&session->rings_used, index + 1);
		return (int)index;
	}
	return -1;
}

static uint32_t read_glibc_tid(void)
{
	return tid_offset ? *(uint32_t *)(kerf_arch_thread_pointer() + tid_offset) : 0;
}

/* A vfork child borrows its parent's memory and thread, so its events count as that thread's. */
static bool is_vfork_child(void)
{
	long pid = kerf_rt_syscall(SYS_getpid);

	if (!process->pid)
		process->pid = pid > 0 ? pid : read_glibc_tid();
	return pid > 0 && process->pid != pid;
}

uint32_t kerf_rt_get_pid(void)
{
	return is_vfork_child() ? kerf_rt_syscall(SYS_getpid) : process->pid;
}

uint32_t kerf_rt_get_own_pid(void)
{
	is_vfork_child();
	return process->pid;
}

/* 0 if it cannot be known. */
static uint32_t get_tid(void)
{
	long tid = is_vfork_child() ? 0 : kerf_rt_syscall(SYS_gettid);

	return tid > 0 ? tid : read_glibc_tid();
}

void kerf_rt_thread_delete_timer(struct kerf_rt_thread *thread)
{
	if (thread->has_timer)
		kerf_rt_syscall(SYS_timer_delete, thread->timer);
	if (thread->causal.perf_page)
		kerf_rt_syscall(SYS_munmap, thread->causal.perf_page, KERF_ARCH_PAGE_SIZE);
	thread->causal.perf_page = NULL;
	thread->has_timer = false;
}

/* @writer is that thread's kerf_rt_writer. */
static struct kerf_rt_thread *claim(uint32_t tid, struct kerf_wire_writer **writer)
{
	const struct kerf_wire_layout *layout = &kerf_rt_session->layout;
	int index = tid ? claim_free_ring() : -1;
	struct kerf_wire_ring *ring;
	struct kerf_rt_thread *thread;

	if (index < 0)
		return NULL;
	ring = &kerf_rt_session->rings[index];
	ring->pid = process->pid;
	ring->tid = tid;
	ring->space = kerf_rt_space;
	ring->name[0] = '\0';
	if (writer == &kerf_rt_writer)
		kerf_rt_syscall(SYS_prctl, PR_GET_NAME, ring->name);
	link_life(&ring->life, ring->tid);
	ring->state = KERF_RING_LIVE;

	thread = &process->threads[index];
	thread->announced_drops = 0;
	kerf_rt_thread_delete_timer(thread);
	kerf_rt_zero(&thread->causal, sizeof(thread->causal));
	thread->has_tried_counters = false;
	thread->counters.count = 0;
	thread->switches = -1;
	thread->heap_account = NULL;
	thread->writer.limit = 0;
	thread->writer.mask = kerf_wire_ring_size(layout, index) - 1;
	thread->writer.data = (uint8_t *)kerf_rt_session + kerf_wire_ring_offset(layout, index);
	thread->writer.ring = ring;
	*writer = &thread->writer;
	return thread;
}

struct kerf_rt_thread *kerf_rt_thread_claim_for(const struct kerf_wire_thread *other)
{
	struct kerf_wire_writer **writer =
		(void *)(other->thread_pointer + kerf_rt_control.writer_offset);

	return (*writer)->ring ? (struct kerf_rt_thread *)*writer : claim(other->tid, writer);
}

void kerf_rt_threads_delete_timers(void)
{
	for (unsigned i = 0; i < KERF_RING_COUNT; i++)
		if (process->threads[i].has_timer)
			kerf_rt_thread_delete_timer(&process->threads[i]);
}

void kerf_rt_threads_forget(void)
{
	for (struct kerf_rt_thread *thread = process->threads;
	     thread < process->threads + KERF_RING_COUNT; thread++) {
		if (!thread->writer.ring)
			continue;
		kerf_rt_counters_close(&thread->counters);
		kerf_rt_cells_free(thread->heap_cells);
		thread->heap_cells = NULL;
		thread->writer.ring = NULL;
		thread->mapped = 0;
	}
}

struct kerf_rt_thread *kerf_rt_thread_claim(void)
{
	if (!kerf_rt_thread_get() && kerf_rt_writer != &renounced && kerf_rt_session_is_open()) {
		uint64_t mask = kerf_rt_block_signals();

		if (!kerf_rt_thread_get())
			claim(get_tid(), &kerf_rt_writer);
		kerf_rt_set_signal_mask(mask);
	}
	return kerf_rt_thread_get();
}

void kerf_rt_thread_renounce(void)
{
	kerf_rt_writer = &renounced;
}

struct kerf_rt_thread *kerf_rt_thread_next(struct kerf_rt_thread *thread)
{
	struct kerf_rt_thread *end = process->threads + kerf_rt_session->rings_used;

	for (thread = thread ? thread + 1 : process->threads; thread < end; thread++) {
		const struct kerf_wire_ring *ring = thread->writer.ring;

		if (ring && ring->state == KERF_RING_LIVE && ring->pid == process->pid &&
		    !(ring->life.word & FUTEX_OWNER_DIED))
			return thread;
	}
	return NULL;
}

void kerf_rt_thread_after_fork(void)
{
	process->pid = kerf_rt_get_pid();
	/* A new thread may get the wiped entry that this one still points at. */
	if (!kerf_rt_thread_get())
		kerf_rt_writer = &kerf_rt_no_writer;
}

void kerf_rt_thread_take_leave(void)
{
	struct kerf_wire_ring *ring = kerf_rt_writer->ring;

	if (!ring || is_vfork_child())
		return;
	kerf_rt_syscall(SYS_prctl, PR_GET_NAME, ring->name);
	ring->cpu_ns = kerf_rt_read_clock(CLOCK_THREAD_CPUTIME_ID);
	ring->ended_at = kerf_rt_now();
}

void kerf_rt_process_take_leave(void)
{
	if (is_vfork_child())
		return;
	for (struct kerf_rt_thread *thread = NULL; (thread = kerf_rt_thread_next(thread));) {
		struct kerf_wire_ring *ring = thread->writer.ring;

		ring->cpu_ns = kerf_rt_read_clock(CPU_CLOCK_OF_THREAD(ring->tid));
	}
	kerf_rt_thread_take_leave();
}
