#include "runtime/causal/visits.h"

#include "runtime/causal/delays.h"

#define EACH_POINT(point, mask)                                                                    \
	uint32_t left = (mask), point = 0;                                                         \
	left && (point = __builtin_ctz(left), true);                                               \
	left &= left - 1

static struct kerf_wire_visits *begin_change(const struct kerf_rt_causal *self, uint32_t point)
{
	struct kerf_wire_visits *visits = &self->worker->points[point];

	atomic_store_explicit(&visits->version, visits->version | 1, memory_order_relaxed);
	atomic_thread_fence(memory_order_release);
	return visits;
}

static void end_change(struct kerf_wire_visits *visits)
{
	atomic_store_explicit(&visits->version, visits->version + 1, memory_order_release);
}

static void arrive(struct kerf_rt_causal *self, uint32_t points)
{
	for (EACH_POINT(point, points)) {
		uint64_t virtual_ns = kerf_rt_now_ns() - kerf_rt_get_delay(self);
		struct kerf_wire_visits *visits = begin_change(self, point);

		visits->arrivals++;
		visits->latency_ns -= virtual_ns;
		visits->last_arrival_ns = virtual_ns;
		end_change(visits);
		self->in_flight[point]++;
	}
	self->has_arrived |= points;
}

static void depart(struct kerf_rt_causal *self, uint32_t points, uint32_t on_one_thread)
{
	const struct kerf_wire_totals *totals = &kerf_rt_experiment()->totals;

	for (EACH_POINT(point, points)) {
		struct kerf_wire_visits *visits;

		if (self->in_flight[point])
			self->in_flight[point]--;
		else if ((on_one_thread & self->has_arrived) >> point & 1)
			continue;
		visits = begin_change(self, point);
		visits->departures++;
		visits->real_ns = kerf_rt_now_ns();
		visits->virtual_ns = visits->real_ns - kerf_rt_get_delay(self);
		visits->latency_ns += visits->virtual_ns;
		visits->work_ns = totals->work_ns;
		visits->target_ns = totals->target_ns;
		visits->paused_ns = totals->paused_ns;
		end_change(visits);
	}
}

static const struct kerf_rt_open_call *get_innermost(const struct kerf_rt_causal *self)
{
	return self->open_count ? &self->open[self->open_count - 1] : NULL;
}

static void close_innermost(struct kerf_rt_causal *self)
{
	const struct kerf_rt_open_call *open = &self->open[--self->open_count];

	depart(self, open->points, open->on_one_thread);
}

/* Also those that longjmp or an exception has left. */
static void close_below(struct kerf_rt_causal *self, uint64_t sp)
{
	while (get_innermost(self) && get_innermost(self)->sp < sp)
		close_innermost(self);
}

static bool is_open(const struct kerf_rt_causal *self, uint32_t points)
{
	for (unsigned i = 0; i < self->open_count; i++)
		if (self->open[i].points == points)
			return true;
	return false;
}

static void enter(struct kerf_rt_causal *self, const struct kerf_wire_role *role, uint32_t tag,
		  uint64_t sp)
{
	uint32_t later = role->later_departures;
	bool is_call = (tag & KERF_TAG_KIND) == KERF_TAG_ENTER;

	if (later && is_call)
		close_below(self, sp + !(tag & KERF_TAG_TAIL_CALL));
	depart(self, role->visits | role->departures, role->on_one_thread);
	/* Of recursive calls only the outermost counts. */
	if (later && (self->open_count == KERF_RT_OPEN_CALLS || tag & KERF_TAG_NO_EXIT ||
		      (is_call && is_open(self, later)))) {
		arrive(self, role->arrivals & ~later);
		return;
	}
	arrive(self, role->arrivals);
	if (later)
		self->open[self->open_count++] =
			(struct kerf_rt_open_call){ sp, later, role->on_one_thread,
						    role->scope_token };
}

void kerf_rt_visits_take(uint32_t tag, uint64_t sp, uint64_t payload)
{
	struct kerf_rt_causal *self = kerf_rt_causal_get();
	const struct kerf_rt_open_call *innermost;

	/* A signal handler may have come in the middle of another visit. */
	if (!self || self->is_visiting)
		return;
	self->is_visiting = true;
	atomic_signal_fence(memory_order_seq_cst);
	innermost = get_innermost(self);
	switch (tag & KERF_TAG_KIND) {
	case KERF_TAG_EXIT:
		close_below(self, sp + 1);
		break;
	case KERF_TAG_SCOPE_END:
		if (innermost && innermost->scope_token == payload)
			close_innermost(self);
		break;
	case KERF_TAG_UNWIND:
		if (innermost && !innermost->scope_token)
			close_innermost(self);
		break;
	default:
		if ((tag & KERF_TAG_NUMBER) < KERF_MAX_POINT_HOOKS)
			enter(self, &kerf_rt_experiment()->roles[tag & KERF_TAG_NUMBER], tag, sp);
	}
	atomic_signal_fence(memory_order_seq_cst);
	self->is_visiting = false;
}
