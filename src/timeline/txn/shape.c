#include "timeline/txn/shape.h"

bool kerf_shape_fits(const KerfShape *shape, const KerfTransaction *transaction)
{
	const KerfStep *steps = transaction->steps;
	bool fits = steps->point == shape->steps->point;

	if (shape->step_count != transaction->step_count || shape->name != transaction->name)
		return false;
	for (uint32_t i = 1; i < shape->step_count; i++)
		fits &= (steps[i].point == shape->steps[i].point) &
			(steps[i].ns >= steps[i - 1].ns);
	return fits;
}

/* With times that are powers of two, each sum's bits say which steps went into it. */
static bool fold_bits(const KerfTransaction *transaction, KerfFold *fold)
{
	kerf_fold_reset(fold);
	for (uint32_t i = 0; i < transaction->step_count; i++) {
		KerfStep step = { transaction->steps[i].point, .ns = (UINT64_C(2) << i) - 2 };

		if (kerf_point_get_kind(step.point) == KERF_POINT_STALL)
			return false;
		kerf_fold_add(fold, &step, 1);
	}
	kerf_fold_finish(fold);
	return true;
}

void kerf_shape_learn(KerfShape *shape, const KerfTransaction *transaction, KerfRoute *route,
		      KerfTail *tail, KerfFold *scratch)
{
	if (transaction->step_count > KERF_SHAPE_STEPS || !fold_bits(transaction, scratch))
		return;
	shape->step_count = shape->highest_cause = 0;
	shape->segment_count = scratch->segments.count;
	for (uint32_t i = 0; i < scratch->segments.count; i++) {
		const KerfSum *edge = kerf_sums_get(&route->edges, scratch->segments.all[i].key);

		if (!edge || edge - route->edges.all >= route->segments->len)
			return;
		shape->segments[i] = route->segments->pdata[edge - route->edges.all];
		for (uint64_t bits = scratch->segments.all[i].sum; bits; bits &= bits - 1)
			shape->steps[__builtin_ctzll(bits)].segment = i;
	}
	for (uint32_t i = 0; i < scratch->causes.count; i++) {
		uint32_t cause = kerf_tail_find_cause(tail, scratch->causes.all[i].key);

		shape->highest_cause = MAX(shape->highest_cause, cause);
		for (uint64_t bits = scratch->causes.all[i].sum; bits; bits &= bits - 1)
			shape->steps[__builtin_ctzll(bits)].cause = cause;
	}
	for (uint32_t i = 0; i < transaction->step_count; i++)
		shape->steps[i].point = transaction->steps[i].point;
	shape->name = transaction->name;
	shape->route = route;
	shape->step_count = transaction->step_count;
}

void kerf_shape_add(const KerfShape *shape, const KerfTransaction *transaction, KerfTail *tail)
{
	uint64_t *causes = kerf_tail_count(tail, transaction->duration_ns, shape->highest_cause);
	bool has_repeats = shape->segment_count != shape->step_count - 1;
	const KerfStep *steps = transaction->steps;
	uint64_t sums[KERF_SHAPE_STEPS];

	if (has_repeats)
		memset(sums, 0, shape->segment_count * sizeof(*sums));
	for (uint32_t i = 1; i < shape->step_count; i++) {
		uint64_t elapsed = steps[i].ns - steps[i - 1].ns;

		causes[shape->steps[i].cause] += elapsed;
		if (has_repeats)
			sums[shape->steps[i].segment] += elapsed;
		else
			kerf_histogram_add(shape->segments[i - 1], elapsed);
	}
	for (uint32_t i = 0; has_repeats && i < shape->segment_count; i++)
		kerf_histogram_add(shape->segments[i], sums[i]);
}
