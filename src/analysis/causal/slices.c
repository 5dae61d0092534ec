#include "analysis/causal/slices.h"

#include <gsl/gsl_statistics_double.h>

#define NONE G_MAXUINT
/* Taken for granted until there are baselines enough to say. */
#define ASSUMED_NOISE 0.05
#define LEAST_NOISE 0.002
#define LEAST_NOISE_PAIRS 4
/* A median of absolute values, times this, is a normal distribution's deviation. */
#define MEDIAN_TO_DEVIATION 1.4826
#define WHOLE_RUN_SHARE 0.9
#define LEAKED_REQUESTS 100

/* One recording, at one point. */
typedef struct {
	KerfSlices *slices;
	const GArray *all, *targets;
	const uint32_t *target_numbers;
	uint32_t stored_point, point;
	guint first_baseline, first_comparison;
	double span_ns;      /* of its slices */
	double unchanged_ns; /* of those that the targets' times cover, had there been no pauses */
} Series;

KerfSlices *kerf_slices_new(void)
{
	KerfSlices *slices = g_new0(KerfSlices, 1);

	slices->experiments = kerf_experiments_new();
	slices->comparisons = g_array_new(FALSE, FALSE, sizeof(KerfComparison));
	slices->baselines = g_array_new(FALSE, FALSE, sizeof(KerfSlice));
	slices->target_cpu_ns = g_array_new(FALSE, TRUE, sizeof(uint64_t));
	return slices;
}

void kerf_slices_free(KerfSlices *slices)
{
	if (!slices)
		return;
	kerf_experiments_free(slices->experiments);
	g_array_unref(slices->comparisons);
	g_array_unref(slices->baselines);
	g_array_unref(slices->target_cpu_ns);
	g_free(slices);
}

static const KerfSlice *get_baseline(const Series *series, guint index)
{
	return &g_array_index(series->slices->baselines, KerfSlice, index);
}

static double get_period(const KerfSlice *slice)
{
	return (double)slice->real_ns / (double)slice->visits;
}

static void add_unchanged(Series *series, const KerfSlice *slice, double share)
{
	if ((uint64_t)slice->number <= g_array_index(series->targets, KerfStoredTarget, 0).slices)
		series->unchanged_ns += (double)slice->span_ns * share;
}

static void gather_baselines(Series *series)
{
	for (guint i = 0; i < series->all->len; i++) {
		const KerfSlice *slice = &g_array_index(series->all, KerfSlice, i);

		if (slice->point != series->stored_point)
			continue;
		series->span_ns += (double)slice->span_ns;
		if (slice->speedup_pct)
			continue;
		add_unchanged(series, slice, 1);
		g_array_append_val(series->slices->baselines, *slice);
		kerf_ratio_add(&series->slices->runnable, (double)slice->runnable, 1);
	}
}

/* Neighbouring baselines differ only by noise, if one allows for a few changes of phase. */
static double measure_noise(Series *series)
{
	g_autoptr(GArray) steps = g_array_new(FALSE, FALSE, sizeof(double));
	double noise;

	for (guint i = series->first_baseline + 1; i < series->slices->baselines->len; i++) {
		double step = fabs(log(get_period(get_baseline(series, i)) /
				       get_period(get_baseline(series, i - 1))));

		g_array_append_val(steps, step);
	}
	if (steps->len < LEAST_NOISE_PAIRS)
		return ASSUMED_NOISE;
	/* From the difference of two slices to that of one from the mean of two. */
	noise = gsl_stats_median((double *)steps->data, 1, steps->len) * MEDIAN_TO_DEVIATION *
		sqrt(1.5 / 2);
	series->slices->worst_noise = fmax(series->slices->worst_noise, noise);
	return fmax(noise, LEAST_NOISE);
}

static guint find_in_run(const Series *series, guint index, const KerfSlice *slice)
{
	return index >= series->first_baseline && index < series->slices->baselines->len &&
			       get_baseline(series, index)->run == slice->run
		       ? index
		       : NONE;
}

static void compare(Series *series, const KerfSlice *slice, guint next, double noise)
{
	guint before = find_in_run(series, next - 1, slice),
	      after = find_in_run(series, next, slice);
	KerfComparison comparison = { *slice,
				      { MIN(before, after), after == NONE ? before : after },
				      .noise = noise };
	const KerfSlice *first, *second;
	double visits, real_ns = (double)slice->real_ns;

	if (comparison.baselines[0] == NONE) {
		add_unchanged(series, slice, 1);
		return;
	}
	first = get_baseline(series, comparison.baselines[0]);
	second = get_baseline(series, comparison.baselines[1]);
	visits = (double)first->visits + (double)second->visits;
	comparison.period_ns = ((double)first->real_ns + (double)second->real_ns) / visits;
	comparison.latency_ns = ((double)first->latency_ns + (double)second->latency_ns) / visits;
	comparison.work_ns = ((double)first->work_ns + (double)second->work_ns) / visits;
	comparison.stands_for_ns = CLAMP((double)slice->visits * comparison.period_ns,
					 real_ns - (double)slice->paused_ns, real_ns);
	add_unchanged(series, slice, comparison.stands_for_ns / real_ns);
	if (!g_array_index(series->targets, KerfStoredTarget, slice->target).is_dropped)
		g_array_append_val(series->slices->comparisons, comparison);
}

/*
 * A target that runs in only a part of the run gains only in that part. So a slice stands for as
 * much of the run as holds, on average, the target's time in the slice.
 */
static void weigh_by_phase(const Series *series, double whole_span_ns)
{
	GArray *comparisons = series->slices->comparisons;

	for (guint i = series->first_comparison; i < comparisons->len; i++) {
		KerfComparison *comparison = &g_array_index(comparisons, KerfComparison, i);
		KerfSlice *slice = &comparison->slice;
		const KerfStoredTarget *target =
			&g_array_index(series->targets, KerfStoredTarget, slice->target);
		double target_ns = (double)target->cpu_ns + (double)target->wait_ns;
		double ns =
			target_ns ? series->unchanged_ns * (double)slice->target_ns / target_ns : 0;

		/* Otherwise the target's time may be from when this point had no visits. */
		if (series->span_ns >= WHOLE_RUN_SHARE * whole_span_ns ||
		    ns > comparison->stands_for_ns)
			comparison->stands_for_ns = ns;
		slice->target = series->target_numbers[slice->target];
		slice->point = series->point;
	}
}

static void look_for_leak(const Series *series)
{
	const KerfPoint *point =
		kerf_experiments_get_point(series->slices->experiments, series->point);

	for (guint i = series->first_baseline, start = i;
	     point->is_latency && i < series->slices->baselines->len; i++) {
		const KerfSlice *slice = get_baseline(series, i);

		if (slice->run != get_baseline(series, start)->run)
			start = i;
		if (slice->in_flight < 0 ||
		    (double)slice->in_flight >
			    4 * (double)get_baseline(series, start)->in_flight + LEAKED_REQUESTS)
			series->slices->leaking_point = point->name;
	}
}

static void add_series(Series *series, double whole_span_ns)
{
	guint next_baseline = series->first_baseline;
	double noise;

	gather_baselines(series);
	noise = measure_noise(series);
	for (guint i = 0; i < series->all->len; i++) {
		const KerfSlice *slice = &g_array_index(series->all, KerfSlice, i);

		if (slice->point == series->stored_point && slice->speedup_pct)
			compare(series, slice, next_baseline, noise);
		else if (slice->point == series->stored_point)
			next_baseline++;
	}
	weigh_by_phase(series, whole_span_ns);
	look_for_leak(series);
}

static bool makes_sense(const KerfSlice *slice, const GArray *targets, const GArray *points)
{
	return (uint64_t)slice->target < targets->len && slice->point > 0 &&
	       slice->point < points->len && (uint64_t)slice->speedup_pct <= 100 &&
	       !slice->target == !slice->speedup_pct && slice->visits > 0 && slice->real_ns > 0 &&
	       slice->span_ns >= 0 && slice->target_ns >= 0 && slice->paused_ns >= 0;
}

static uint32_t *add_targets(KerfSlices *slices, const GArray *targets)
{
	uint32_t *numbers = g_new0(uint32_t, targets->len);

	slices->cpu_ns += g_array_index(targets, KerfStoredTarget, 0).cpu_ns;
	for (guint i = 1; i < targets->len; i++) {
		const KerfStoredTarget *stored = &g_array_index(targets, KerfStoredTarget, i);

		numbers[i] = kerf_experiments_intern_target(slices->experiments, stored->name);
		g_array_set_size(slices->target_cpu_ns, slices->experiments->targets->len);
		g_array_index(slices->target_cpu_ns, uint64_t, numbers[i]) += stored->cpu_ns;
		kerf_experiments_get_target(slices->experiments, numbers[i])->samples +=
			stored->samples;
	}
	for (guint i = 0; i < slices->target_cpu_ns->len; i++)
		kerf_experiments_get_target(slices->experiments, i)->cpu_pct =
			100 * (double)g_array_index(slices->target_cpu_ns, uint64_t, i) /
			(double)slices->cpu_ns;
	return numbers;
}

bool kerf_slices_add(KerfSlices *slices, const GArray *all, const GArray *targets,
		     const GArray *points)
{
	g_autofree uint32_t *target_numbers = add_targets(slices, targets);
	double whole_span_ns = 0;

	for (guint i = 0; i < all->len; i++) {
		const KerfSlice *slice = &g_array_index(all, KerfSlice, i);

		if (!makes_sense(slice, targets, points))
			return false;
		if (i && slice->number == slice[-1].number)
			continue;
		whole_span_ns += (double)slice->span_ns;
		slices->slices++;
	}
	for (guint i = 1; i < points->len; i++) {
		const KerfStoredPoint *point = &g_array_index(points, KerfStoredPoint, i);
		Series series = {
			.slices = slices,
			.all = all,
			.targets = targets,
			.target_numbers = target_numbers,
			.stored_point = i,
			.point = kerf_experiments_intern_point(slices->experiments, point->name,
							       point->is_latency),
			.first_baseline = slices->baselines->len,
			.first_comparison = slices->comparisons->len,
		};

		add_series(&series, whole_span_ns);
	}
	return true;
}
