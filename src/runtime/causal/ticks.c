#include "runtime/causal/ticks.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <time.h>

#include "runtime/causal/delays.h"
#include "runtime/sampler.h"
#include "runtime/system.h"

#define TICKS_BEFORE_PERF 32
/* perf_event misses what a page fault takes. Past one tick in so many, the timer is better. */
#define TICKS_PER_MISS 16
#define TICKS_PER_REVIEW 256

static uint64_t get_period(void)
{
	return kerf_rt_session->settings.sample_period_ns;
}

static bool set_timer(struct kerf_rt_thread *thread, uint64_t first_ns)
{
	struct itimerspec setting = { .it_interval.tv_nsec = (long)get_period(),
				      .it_value.tv_nsec = (long)first_ns };

	thread->causal.is_timer_stopped = !first_ns;
	return !kerf_rt_syscall(SYS_timer_settime, thread->timer, 0, &setting);
}

bool kerf_rt_ticks_start(struct kerf_rt_thread *thread)
{
	struct kerf_rt_causal *self = &thread->causal;

	if (!kerf_rt_sampler_create_timer(thread, CLOCK_MONOTONIC))
		return false;
	kerf_rt_ticks_read_clock(self, kerf_rt_now_ns());
	self->sampled_ns = self->cpu_ns - kerf_rt_sampler_choose_phase();
	kerf_rt_ticks_resume(thread, true);
	return true;
}

uint64_t kerf_rt_ticks_read_clock(struct kerf_rt_causal *self, uint64_t now_ns)
{
	uint64_t cpu_ns = kerf_rt_read_clock(CLOCK_THREAD_CPUTIME_ID);
	int64_t away_ns = (int64_t)(now_ns - self->read_at_ns - (cpu_ns - self->cpu_ns));

	if (cpu_ns > self->cpu_ns)
		self->cpu_ns = cpu_ns;
	self->read_at_ns = now_ns;
	return away_ns > 0 ? away_ns : 0;
}

static bool signal_thread(long fd, uint32_t tid)
{
	struct f_owner_ex owner = { F_OWNER_TID, (pid_t)tid };

	return !kerf_rt_syscall(SYS_fcntl, fd, F_SETOWN_EX, &owner) &&
	       !kerf_rt_syscall(SYS_fcntl, fd, F_SETSIG, KERF_RT_SAMPLE_SIGNAL) &&
	       !kerf_rt_syscall(SYS_fcntl, fd, F_SETFL, O_ASYNC);
}

/* A mapping keeps the event alive, so the program has no descriptor of ours to close. */
static void switch_to_perf(struct kerf_rt_thread *thread)
{
	long fd, page = -EPERM;

	if (kerf_rt_is_forbidden[SYS_close])
		return;
	fd = kerf_rt_syscall(SYS_perf_event_open, &kerf_rt_session->settings.sampling, 0, -1, -1,
			     PERF_FLAG_FD_CLOEXEC);
	if (fd < 0)
		return;
	if (signal_thread(fd, thread->writer.ring->tid))
		page = kerf_rt_syscall(SYS_mmap, 0, KERF_ARCH_PAGE_SIZE, PROT_READ, MAP_SHARED, fd);
	kerf_rt_syscall(SYS_close, fd);
	if (kerf_rt_failed(page))
		return;
	thread->causal.perf_page = (void *)page;
	set_timer(thread, 0);
}

static void review_perf(struct kerf_rt_causal *self)
{
	if (self->missed_ticks > TICKS_PER_REVIEW / TICKS_PER_MISS) {
		kerf_rt_syscall(SYS_munmap, self->perf_page, KERF_ARCH_PAGE_SIZE);
		self->perf_page = NULL;
	}
	if (self->ticks % TICKS_PER_REVIEW == 0)
		self->missed_ticks = 0;
}

static uint64_t get_unsampled(const struct kerf_rt_causal *self)
{
	int64_t ns = (int64_t)(self->cpu_ns - self->sampled_ns);

	return ns > 0 ? ns : 0;
}

uint64_t kerf_rt_ticks_take_signalled(struct kerf_rt_thread *thread)
{
	struct kerf_rt_causal *self = &thread->causal;
	uint64_t ns = get_unsampled(self), periods = (ns + get_period() / 2) / get_period();

	self->sampled_ns = self->cpu_ns;
	self->ticks++;
	if (self->perf_page) {
		self->missed_ticks += periods ? periods - 1 : 0;
		review_perf(self);
	} else if (self->ticks == TICKS_BEFORE_PERF && kerf_rt_session->settings.sampling.size) {
		switch_to_perf(thread);
	}
	return ns;
}

uint64_t kerf_rt_ticks_take_overdue(struct kerf_rt_causal *self)
{
	/* A signal for a tick in this very call found the thread a little short of a period. */
	uint64_t slack = self->was_interrupted ? get_period() / 8 : 0;
	uint64_t ns = (get_unsampled(self) + slack) / get_period() * get_period();

	self->sampled_ns += ns;
	return ns;
}

void kerf_rt_ticks_stop_timer(struct kerf_rt_thread *thread)
{
	if (!thread->causal.is_timer_stopped)
		set_timer(thread, 0);
}

void kerf_rt_ticks_resume(struct kerf_rt_thread *thread, bool was_away)
{
	struct kerf_rt_causal *self = &thread->causal;
	uint64_t left_ns = get_period() - get_unsampled(self) % get_period();

	self->due_at_ns = self->read_at_ns + left_ns;
	if (!self->perf_page && (was_away || self->is_timer_stopped))
		set_timer(thread, left_ns);
}
