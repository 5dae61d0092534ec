#include "runtime/causal/samples.h"

#include "runtime/causal/channels.h"
#include "runtime/causal/delays.h"
#include "runtime/causal/ticks.h"
#include "runtime/modules.h"
#include "runtime/sampler.h"
#include "runtime/stack.h"
#include "runtime/system.h"

struct search {
	struct kerf_rt_frames frames;
	const struct kerf_wire_places *target, *idle, *idle_if_innermost;
	bool has_target, is_idle;
};

bool kerf_rt_causal_start(struct kerf_rt_thread *thread)
{
	struct kerf_wire_causal *experiment = kerf_rt_experiment();
	struct kerf_rt_causal *self = &thread->causal;

	if (!kerf_rt_ticks_start(thread))
		return false;
	if (thread->writer.ring->tid == thread->writer.ring->pid)
		kerf_rt_channels_join(thread->writer.ring->pid);
	kerf_rt_follow_wake(self, &experiment->birth, 0);
	self->worker = &experiment->workers[thread->writer.ring - kerf_rt_session->rings];
	self->worker->is_runnable = true;
	return true;
}

bool kerf_rt_causal_settle(struct kerf_rt_thread *thread)
{
	struct kerf_rt_causal *self = &thread->causal;
	uint64_t mask;

	if (!thread->has_timer || !kerf_rt_is_in_debt(self))
		return false;
	mask = kerf_rt_block_signals();
	kerf_rt_ticks_stop_timer(thread);
	kerf_rt_pay(self);
	kerf_rt_ticks_read_clock(self, kerf_rt_now_ns());
	kerf_rt_ticks_resume(thread, true);
	kerf_rt_set_signal_mask(mask);
	return true;
}

void kerf_rt_causal_end(void)
{
	struct kerf_rt_causal *self = kerf_rt_causal_get();

	if (!self || self->may_be_vfork_child)
		return;
	kerf_rt_causal_settle(kerf_rt_thread_get());
	kerf_rt_leave_wake(self, &kerf_rt_experiment()->death, kerf_rt_now_ns());
}

static uint32_t look_at_frame(struct kerf_rt_frames *frames, uint64_t address)
{
	struct search *search = (struct search *)frames;
	uint64_t place = kerf_rt_modules_place(address);

	search->has_target |= kerf_wire_places_hold(search->target, place);
	search->is_idle |= kerf_wire_places_hold(search->idle, place) ||
			   kerf_wire_places_hold(search->idle_if_innermost, place);
	search->idle_if_innermost = NULL;
	return search->is_idle ? KERF_SAMPLE_IDLE : 0;
}

static struct kerf_wire_sample weigh(struct kerf_rt_causal *self, enum kerf_rt_activity activity,
				     uint64_t ns)
{
	int64_t period = (int64_t)kerf_rt_session->settings.sample_period_ns;
	int64_t *unwritten = &self->unwritten_ns[activity == KERF_RT_WAITING];
	int64_t weight = (*unwritten + (int64_t)ns + period / 2) / period;
	struct kerf_wire_sample sample = { 0 };

	*unwritten += (int64_t)ns - weight * period;
	*(activity == KERF_RT_RUNNING ? &sample.user_weight : &sample.kernel_weight) = weight;
	if (activity == KERF_RT_WAITING)
		sample.flags = KERF_SAMPLE_WAIT;
	if (activity == KERF_RT_YIELDING)
		sample.flags = KERF_SAMPLE_IDLE;
	return sample;
}

/* The spin ended between two samples. OpenMP's barriers also wake any sleepers, which says when. */
static void stop_idling(struct kerf_rt_causal *self)
{
	struct kerf_wire_causal *experiment = kerf_rt_experiment();
	uint64_t delay = kerf_rt_get_delay(self), common = experiment->delay_ns;

	if (!kerf_rt_follow_wake(self, &experiment->any_futex, self->idled_at_ns) && delay < common)
		self->delay_ns += (common - delay) / 2;
	self->idled_at_ns = 0;
}

void kerf_rt_causal_sample(struct kerf_rt_thread *thread, struct kerf_arch_registers *registers,
			   enum kerf_rt_activity activity, uint64_t ns)
{
	struct kerf_wire_causal *experiment = kerf_rt_experiment();
	struct kerf_rt_causal *self = &thread->causal;
	struct search search = {
		.frames.visit = look_at_frame,
		.target = kerf_rt_session_at(experiment->target),
		.idle = kerf_rt_session_at(experiment->idle),
		.idle_if_innermost = kerf_rt_session_at(experiment->idle_if_innermost),
		.is_idle = activity == KERF_RT_YIELDING,
	};
	int64_t in_slice_ns = (int64_t)(self->read_at_ns - experiment->began_ns);

	kerf_rt_take_stack(&thread->writer, registers, weigh(self, activity, ns), &search.frames);
	if (search.is_idle) {
		kerf_rt_forgive(self);
		self->idled_at_ns = self->read_at_ns;
		return;
	}
	if (self->idled_at_ns)
		stop_idling(self);
	if (activity != KERF_RT_WAITING)
		experiment->totals.work_ns += ns;
	if (search.has_target && in_slice_ns > 0)
		kerf_rt_credit(self, ns < (uint64_t)in_slice_ns ? ns : (uint64_t)in_slice_ns);
}

/* If a signal of the program's is on its way too, the call was right to fail. */
static void note_interruption(struct kerf_rt_thread *thread, const ucontext_t *context)
{
	uint64_t pending = 0, own = UINT64_C(1) << (KERF_RT_SAMPLE_SIGNAL - 1);

	kerf_rt_ticks_stop_timer(thread);
	kerf_rt_syscall(SYS_rt_sigpending, &pending, sizeof(pending));
	thread->causal.was_interrupted = !(pending & ~own & ~context->uc_sigmask.__val[0]);
}

void kerf_rt_causal_take_signal(struct kerf_rt_thread *thread, const void *context)
{
	struct kerf_rt_causal *self = &thread->causal;
	struct kerf_arch_registers registers;
	uint64_t away_ns;

	kerf_rt_read_context(context, &registers);
	if (kerf_arch_is_making_call(registers.value[KERF_ARCH_PC]))
		note_interruption(thread, context);
	/* The runtime may be changing this very state. The time goes to the next sample. */
	if (!self->worker || kerf_rt_is_in_runtime(registers.value[KERF_ARCH_PC]))
		return;
	away_ns = kerf_rt_ticks_read_clock(self, kerf_rt_now_ns());
	thread->writer.ring->cpu_ns = self->cpu_ns;
	kerf_rt_causal_sample(thread, &registers, KERF_RT_RUNNING,
			      kerf_rt_ticks_take_signalled(thread));
	if (!kerf_rt_causal_settle(thread))
		kerf_rt_ticks_resume(thread, away_ns > kerf_rt_session->settings.sample_period_ns);
}
