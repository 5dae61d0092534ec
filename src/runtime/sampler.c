#include "runtime/sampler.h"

#include <signal.h>
#include <time.h>

#include "runtime/attach.h"
#include "runtime/emit.h"
#include "runtime/modules.h"
#include "runtime/session.h"
#include "runtime/system.h"
#include "runtime/thread.h"

/*
 * glibc keeps this signal for pthread_cancel, and does not let programs block, catch or reset it.
 * So it reaches threads that block "all" signals, and SIGPROF stays the program's own.
 */
#define SAMPLE_SIGNAL 32

/* A thread's tick counts, the caller's for 0: user and system time together, and user time alone.
 */
#define CLOCK_THREAD_TICKS(tid) ((int)(~(uint32_t)(tid) << 3 | 4))
#define CLOCK_THREAD_USER_TICKS(tid) ((int)(~(uint32_t)(tid) << 3 | 5))

/* Shorter than any tick, so that the timer fires at each one. */
#define TIMER_INTERVAL_NS 100000

/* A stopped thread is on its way back into a system call, which a signal would make fail. */
#define LONGER_THAN_A_TICK_NS 10500000

/* For writers that the signal interrupted after they had checked for room. */
#define INTERRUPTED_WRITERS_BYTES 1024

typedef void signal_handler(int, siginfo_t *, void *);

static signal_handler *cancel_handler;
static struct kerf_arch_sigaction replaced;
static bool has_stopped;

struct walk {
	struct kerf_walk_source source;
	const struct kerf_wire_writer *writer;
	uint64_t position; /* of the first address in the ring */
	uint32_t frame_count;
	uint64_t readable_page;
};

static bool read_stack(struct kerf_walk_source *source, uint64_t address, uint64_t *value)
{
	struct walk *walk = (struct walk *)source;
	uint64_t page = address / KERF_ARCH_PAGE_SIZE;

	if (address % sizeof(*value) || !page ||
	    (page != walk->readable_page && !kerf_rt_is_readable(address)))
		return false;
	walk->readable_page = page;
	*value = *(const uint64_t *)address;
	return true;
}

static void describe_code(struct kerf_walk_source *source, struct kerf_walk_code *code)
{
	(void)source;
	kerf_rt_modules_describe(code);
}

static void *ring_at(const struct kerf_wire_writer *writer, uint64_t position)
{
	return writer->data + (position & writer->mask);
}

/* Straight into the ring, since the handler may be on a very small signal stack. */
static void store_frame(struct kerf_walk_source *source, uint64_t address)
{
	struct walk *walk = (struct walk *)source;

	*(uint64_t *)ring_at(walk->writer, walk->position + walk->frame_count++ * sizeof(address)) =
		address;
}

/* All signals are blocked, so the record can be written first and reserved afterwards. */
static void write_sample(const struct kerf_wire_writer *writer, const char *context,
			 uint32_t user_weight, uint32_t kernel_weight)
{
	struct kerf_wire_ring *ring = writer->ring;
	uint64_t head = ring->head, size = writer->mask + 1;
	uint64_t max_frames = size / KERF_RT_RESERVE_DIVISOR / 2 / sizeof(uint64_t);
	struct kerf_wire_slot *slot = ring_at(writer, head);
	struct kerf_wire_sample *sample = ring_at(writer, head + KERF_SLOT_SIZE);
	struct walk walk = {
		.source = { read_stack, describe_code, store_frame },
		.writer = writer,
		.position = head + kerf_wire_sample_size(0),
	};
	struct kerf_arch_registers registers;

	if (max_frames > KERF_SAMPLE_MAX_FRAMES)
		max_frames = KERF_SAMPLE_MAX_FRAMES;
	if (head + kerf_wire_sample_size(max_frames) + INTERRUPTED_WRITERS_BYTES >
	    ring->tail + size) {
		ring->dropped_samples += user_weight + kernel_weight;
		return;
	}
	for (unsigned i = 0; i < KERF_ARCH_REGISTER_COUNT; i++)
		registers.value[i] = *(const uint64_t *)(context + kerf_arch_context_offset(i));
	slot->value = kerf_rt_now();
	sample->is_cut = !kerf_walk(&walk.source, &registers, max_frames);
	sample->space = kerf_rt_space;
	sample->user_weight = user_weight;
	sample->kernel_weight = kernel_weight;
	slot->tag = KERF_TAG_SAMPLE | walk.frame_count;
	ring->head = head + kerf_wire_sample_size(walk.frame_count);
}

/* The whole periods from @origin to @now, by which @origin then advances. */
static uint32_t take_periods(uint64_t *origin, uint64_t now)
{
	int64_t period = (int64_t)kerf_rt_session->settings.sample_period_ns;
	int64_t periods = (int64_t)(now - *origin) / period;

	if (periods <= 0)
		return 0;
	*origin += periods * period;
	return (uint32_t)periods;
}

static void take_sample(struct kerf_rt_thread *thread, const void *context)
{
	uint64_t all = kerf_rt_read_clock(CLOCK_THREAD_TICKS(0));
	uint64_t user = kerf_rt_read_clock(CLOCK_THREAD_USER_TICKS(0));
	uint32_t user_weight = take_periods(&thread->user_origin_ns, user);
	uint32_t kernel_weight = take_periods(&thread->kernel_origin_ns, all - user);

	/* All that is known of it, should the process be killed. */
	thread->writer.ring->cpu_ns = kerf_rt_read_clock(CLOCK_THREAD_CPUTIME_ID);
	if (!kerf_rt_session_is_open())
		kerf_rt_thread_delete_timer(thread);
	else if (kerf_rt_session_is_recording() && (user_weight || kernel_weight))
		write_sample(&thread->writer, context, user_weight, kernel_weight);
}

static void on_signal(int signal, siginfo_t *info, void *context)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();

	if (info->si_code == SI_TIMER) {
		if (thread)
			take_sample(thread, context);
	} else if (cancel_handler) {
		/* It may unwind the thread, whose clean-up should run with its usual mask. */
		uint64_t mask = ((ucontext_t *)context)->uc_sigmask.__val[0];

		kerf_rt_set_signal_mask(mask | UINT64_C(1) << (SAMPLE_SIGNAL - 1));
		cancel_handler(signal, info, context);
	}
}

void kerf_rt_sampler_init(void)
{
	struct kerf_arch_sigaction old = { 0 };
	struct kerf_arch_sigaction action = {
		.handler = on_signal,
		.flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | KERF_ARCH_SA_RESTORER,
		.restorer = kerf_arch_sigreturn,
		.mask = UINT64_MAX,
	};

	if (!kerf_rt_session->settings.sample_period_ns)
		return;
	kerf_rt_syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &action, &old, sizeof(action.mask));
	kerf_rt_control.has_timers = true;
	if (old.handler == on_signal)
		return;
	replaced = old;
	cancel_handler = old.flags & SA_SIGINFO ? old.handler : NULL;
}

void kerf_rt_sampler_finish(void)
{
	struct kerf_arch_sigaction now = { 0 }, ignore = { .handler = SIG_IGN };

	kerf_rt_threads_delete_timers();
	kerf_rt_control.has_timers = false;
	kerf_rt_syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, NULL, &now, sizeof(now.mask));
	/* Ignoring it discards the timers' last signals. It would a cancellation too. */
	if (now.handler != on_signal || cancel_handler)
		return;
	kerf_rt_syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &ignore, NULL, sizeof(now.mask));
	kerf_rt_syscall(SYS_rt_sigaction, SAMPLE_SIGNAL, &replaced, NULL, sizeof(now.mask));
}

void kerf_rt_sampler_guard_handler(struct kerf_arch_entry *entry)
{
	const struct sigaction *action = (const void *)entry->arguments[1];

	if ((int)entry->arguments[0] != SAMPLE_SIGNAL || !action)
		return;
	if (action->sa_flags & SA_SIGINFO)
		cancel_handler = action->sa_sigaction;
	entry->arguments[1] = 0;
}

static bool start_timer(struct kerf_rt_thread *thread, long first_ns)
{
	uint32_t tid = thread->writer.ring->tid;
	/* A random phase gives a thread that is shorter than a period its fair chance. */
	uint64_t phase = kerf_arch_cycles() * UINT64_C(0x9e3779b97f4a7c15) >> 24;
	uint64_t all = kerf_rt_read_clock(CLOCK_THREAD_TICKS(tid));
	uint64_t user = kerf_rt_read_clock(CLOCK_THREAD_USER_TICKS(tid));
	struct itimerspec every_tick = { .it_interval.tv_nsec = TIMER_INTERVAL_NS,
					 .it_value.tv_nsec = first_ns };
	struct sigevent event;

	phase %= kerf_rt_session->settings.sample_period_ns;
	thread->user_origin_ns = user - phase;
	thread->kernel_origin_ns = all - user - phase;
	event.sigev_value.sival_ptr = NULL;
	event.sigev_signo = SAMPLE_SIGNAL;
	event.sigev_notify = SIGEV_THREAD_ID;
	event._sigev_un._tid = (pid_t)tid;
	if (kerf_rt_syscall(SYS_timer_create, CLOCK_THREAD_TICKS(tid), &event, &thread->timer))
		return false;
	thread->has_timer = true;
	return !kerf_rt_syscall(SYS_timer_settime, thread->timer, 0, &every_tick);
}

static bool is_wanted(void)
{
	return kerf_rt_session->settings.sample_period_ns && !has_stopped &&
	       kerf_rt_session_is_open();
}

static void start_sampling(struct kerf_rt_thread *thread, long first_ns)
{
	if (!thread || (!thread->has_timer && !start_timer(thread, first_ns)))
		kerf_rt_session->unsampled_threads++;
}

void kerf_rt_sampler_start_thread(void)
{
	if (is_wanted())
		start_sampling(kerf_rt_thread_claim(), 1);
}

void kerf_rt_sampler_start_other_thread(const struct kerf_wire_thread *other)
{
	if (is_wanted())
		start_sampling(kerf_rt_thread_claim_for(other), LONGER_THAN_A_TICK_NS);
}

void kerf_rt_sampler_stop_thread(void)
{
	struct kerf_rt_thread *thread = kerf_rt_thread_get();

	/* The main thread gets here before its exit handlers. Its timer ends with the process. */
	if (thread && thread->writer.ring->tid != thread->writer.ring->pid)
		kerf_rt_thread_delete_timer(thread);
}

void kerf_rt_sampler_stop_process(void)
{
	has_stopped = true;
	for (struct kerf_rt_thread *thread = NULL; (thread = kerf_rt_thread_next(thread));)
		kerf_rt_thread_delete_timer(thread);
}
