#include "timeline/txn/fold.h"

#define FIRST_DEPTH 8
/* Returns that are missing, as after a switch of stacks, must not pile calls up without end. */
#define MAX_DEPTH 65536

void kerf_fold_clear(KerfFold *fold)
{
	kerf_sums_clear(&fold->visits);
	kerf_sums_clear(&fold->segments);
	kerf_sums_clear(&fold->causes);
	g_free(fold->frames);
	*fold = (KerfFold){ 0 };
}

void kerf_fold_reset(KerfFold *fold)
{
	fold->visits.count = fold->segments.count = fold->causes.count = fold->depth = 0;
	fold->other_ns = 0;
	fold->is_overgrown = false;
}

static inline void add_cause(KerfFold *fold, uint64_t cause, uint64_t ns)
{
	KerfSum *sum = kerf_sums_get(&fold->causes, cause);

	*(sum ? &sum->sum : &fold->other_ns) += ns;
}

static inline void add_to_route(KerfFold *fold, KerfSums *sums, uint64_t key, uint64_t amount)
{
	KerfSum *sum = kerf_sums_get(sums, key);

	if (sum)
		sum->sum += amount;
	else
		fold->is_overgrown = true;
}

static void push(KerfFold *fold, uint32_t label)
{
	if (fold->depth == MAX_DEPTH)
		return;
	if (fold->depth == fold->capacity) {
		fold->capacity = MAX(2 * fold->capacity, FIRST_DEPTH);
		fold->frames = g_renew(KerfFoldFrame, fold->frames, fold->capacity);
	}
	fold->frames[fold->depth++] = (KerfFoldFrame){ .label = label, .from = label };
}

static void pop(KerfFold *fold, uint32_t to)
{
	const KerfFoldFrame *frame = &fold->frames[--fold->depth];
	bool is_whole = !frame->is_divided && (fold->depth || frame->label == to);

	add_cause(fold, kerf_join(frame->from, is_whole ? KERF_LABEL_NONE : to), frame->ns);
}

/* A function that was entered before the transaction began has no frame. */
static void return_from(KerfFold *fold, uint32_t label)
{
	uint32_t depth = fold->depth - 1;

	while (depth && fold->frames[depth].label != label)
		depth--;
	while (depth && fold->depth > depth)
		pop(fold, fold->frames[fold->depth - 1].label);
}

/* Returns what is left of @elapsed. Stalls are timed by another clock, and may seem longer. */
static uint64_t charge_stalls(KerfFold *fold, uint64_t elapsed)
{
	for (uint32_t label = KERF_LABEL_PREEMPTED; label <= KERF_LABEL_FAULT; label++) {
		uint64_t stalled = MIN(fold->stalled_ns[label], elapsed);

		if (stalled)
			add_cause(fold, label, stalled);
		elapsed -= stalled;
		fold->stalled_ns[label] = 0;
	}
	fold->has_stalled = false;
	return elapsed;
}

static void begin(KerfFold *fold, KerfStep step)
{
	push(fold, kerf_point_get_label(step.point));
	if (kerf_point_get_kind(step.point) == KERF_POINT_BEGIN_IN_CALL)
		push(fold, kerf_point_get_label(step.point));
	add_to_route(fold, &fold->visits, step.point, 1);
	fold->last = step;
}

static inline void advance(KerfFold *fold, KerfStep step)
{
	KerfPointKind kind = kerf_point_get_kind(step.point);
	uint32_t label = kerf_point_get_label(step.point);
	KerfFoldFrame *frame = &fold->frames[fold->depth - 1];
	uint64_t elapsed = step.ns - MIN(fold->last.ns, step.ns);

	add_to_route(fold, &fold->segments, kerf_join(fold->last.point, step.point), elapsed);
	frame->ns += fold->has_stalled ? charge_stalls(fold, elapsed) : elapsed;
	fold->last.point = step.point;
	fold->last.ns += elapsed;
	if (kind == KERF_POINT_RETURN) {
		return_from(fold, label);
		return;
	}
	add_to_route(fold, &fold->visits, step.point, 1);
	if (kind == KERF_POINT_ENTER) {
		push(fold, label);
	} else if (kind == KERF_POINT_PROBE) {
		add_cause(fold, kerf_join(frame->from, label), frame->ns);
		*frame =
			(KerfFoldFrame){ .label = frame->label, .from = label, .is_divided = true };
	}
}

void kerf_fold_add(KerfFold *fold, const KerfStep *steps, size_t count)
{
	for (const KerfStep *step = steps; step < steps + count; step++) {
		if (!fold->depth) {
			begin(fold, *step);
		} else if (kerf_point_get_kind(step->point) != KERF_POINT_STALL) {
			advance(fold, *step);
		} else {
			fold->stalled_ns[kerf_point_get_label(step->point)] += step->ns;
			fold->has_stalled = true;
		}
	}
}

void kerf_fold_finish(KerfFold *fold)
{
	while (fold->depth)
		pop(fold, kerf_point_get_label(fold->last.point));
}
