/* The estimate of each cell: one target at one speed-up, as one point saw it. */
#include <gsl/gsl_statistics_double.h>

#include "analysis/causal/slices.h"

/* With fewer slices, what is physically possible says more than they do. */
#define TRUSTED_COUNT 5
#define OUTLIER_DEVIATIONS 3
/* The noise of the baselines counts as so many slices of the cell's own. */
#define PRIOR_COUNT 2
/* Neighbouring slices share a baseline, so they are not independent. */
#define SHARING_FACTOR 1.15
/* What the method itself may be off by: a share of the most that could be gained, and a limit. */
#define BIAS_SHARE 0.15
#define MAX_BIAS 0.03
#define LEAST_IMBALANCE 0.03
#define IMBALANCE_DEVIATIONS 3

typedef struct {
	const KerfComparison *first, *end;
} Run;

#define EACH(comparison, run)                                                                      \
	const KerfComparison *comparison = (run).first;                                            \
	(comparison) < (run).end;                                                                  \
	(comparison)++

static int compare_comparisons(const void *a, const void *b)
{
	const KerfSlice *first = a, *second = b;
	int64_t difference = (first->point - second->point) ?: (first->target - second->target)
			     ?: (first->speedup_pct - second->speedup_pct);

	return difference ? (difference > 0) - (difference < 0)
			  : (first->stretch < second->stretch) - (first->stretch > second->stretch);
}

static bool is_same_curve(const KerfSlice *a, const KerfSlice *b)
{
	return a->point == b->point && a->target == b->target;
}

/* Slices are stretched where shorter ones proved too short, so only the longest count. */
static Run keep_longest(Run cell)
{
	Run kept = { cell.first, cell.first };

	while (kept.end < cell.end &&
	       (kept.end - kept.first < 2 || kept.end->slice.stretch == kept.end[-1].slice.stretch))
		kept.end++;
	return kept;
}

/* The share of its real time by which the slice fell behind the unchanged program. */
static double get_loss(const KerfComparison *comparison)
{
	const KerfSlice *slice = &comparison->slice;

	return 1 - (double)slice->visits * comparison->period_ns / (double)slice->real_ns;
}

static double find_typical_loss(Run cell)
{
	size_t count = cell.end - cell.first;
	g_autofree double *losses = g_new(double, count);

	for (EACH(comparison, cell))
		losses[comparison - cell.first] = get_loss(comparison);
	return count >= TRUSTED_COUNT ? gsl_stats_median(losses, 1, count) : 0;
}

/* Pauses can cost no more than they last, and gain nothing. Far beyond that, the machine stalled.
 */
static double get_saving(const KerfComparison *comparison, double typical_loss)
{
	const KerfSlice *slice = &comparison->slice;
	double real_ns = (double)slice->real_ns, slack = OUTLIER_DEVIATIONS * comparison->noise;
	double loss = CLAMP(get_loss(comparison), fmin(0, typical_loss) - slack,
			    fmax((double)slice->paused_ns / real_ns, typical_loss) + slack);

	return real_ns - (double)slice->virtual_ns - loss * real_ns;
}

/* In the same unit: what it saved of the baseline's time is what it saved of its latency. */
static double get_latency_saving(const KerfComparison *comparison)
{
	const KerfSlice *slice = &comparison->slice;

	return ((double)slice->visits - (double)slice->latency_ns / comparison->latency_ns) *
	       comparison->period_ns;
}

static double find_half_width(const KerfRatio *gain, Run cell)
{
	double count = gain->count, prior = 0, own = count > 1 ? kerf_ratio_get_error(gain) : 0;

	for (EACH(comparison, cell))
		prior += pow(comparison->noise * (double)comparison->slice.real_ns /
				     gain->denominator,
			     2);
	return kerf_student_factor(count - 1 + PRIOR_COUNT) * SHARING_FACTOR *
	       sqrt(((count - 1) * own * own + PRIOR_COUNT * prior) / (count - 1 + PRIOR_COUNT));
}

/* In a steady state a visit takes the same work, however fast the threads are beside each other. */
static bool is_unsettled(Run cell)
{
	KerfRatio work = { 0 };
	double imbalance, paused_ns = 0;

	for (EACH(comparison, cell)) {
		kerf_ratio_add(&work, (double)comparison->slice.work_ns,
			       comparison->work_ns * (double)comparison->slice.visits);
		paused_ns += (double)comparison->slice.paused_ns;
	}
	imbalance = fabs(kerf_ratio_get(&work) - 1);
	return paused_ns > 0 && work.count > 2 && imbalance > LEAST_IMBALANCE &&
	       imbalance > IMBALANCE_DEVIATIONS * fmax(kerf_ratio_get_error(&work),
						       cell.first->noise / sqrt(work.count));
}

static KerfCell estimate(Run cell, bool is_latency)
{
	double typical_loss = find_typical_loss(cell), credited_ns = 0, paused_ns = 0;
	double value, half, most, least, low, high, bias;
	const KerfSlice *slice = &cell.first->slice;
	KerfRatio gain = { 0 };

	for (EACH(comparison, cell)) {
		kerf_ratio_add(&gain,
			       is_latency ? get_latency_saving(comparison)
					  : get_saving(comparison, typical_loss),
			       comparison->stands_for_ns);
		credited_ns +=
			(double)comparison->slice.real_ns - (double)comparison->slice.virtual_ns;
		paused_ns += (double)comparison->slice.paused_ns;
	}
	value = kerf_ratio_get(&gain);
	half = find_half_width(&gain, cell);
	most = is_latency ? 1
			  : fmin((double)slice->speedup_pct / 100, credited_ns / gain.denominator);
	least = is_latency ? -INFINITY : fmin((credited_ns - paused_ns) / gain.denominator, most);
	/* Contention can make a pause cost more than it lasts. */
	if (paused_ns > 0 && gain.count >= TRUSTED_COUNT && value + half < least)
		least = -INFINITY;
	if (isfinite(value))
		value = CLAMP(value, least, most);
	bias = fmin(BIAS_SHARE * fabs(most), MAX_BIAS);
	low = value - fmax(value - half, least);
	high = fmin(value + half, most) - value;
	return (KerfCell){
		.estimate = { slice->target, slice->point, (double)slice->speedup_pct, 100 * value,
			      100 * (value - hypot(low, bias)), 100 * (value + hypot(high, bias)),
			      gain.count },
		.noise_pct = 100 * (low + high) / 2,
		.stretch = cell.end[-1].slice.stretch,
		.is_unsettled = is_unsettled(cell),
	};
}

/* What a trial's visits took: their time, or their latency. */
static double get_cost(const KerfSlice *slice, bool is_latency)
{
	return fmax((double)(is_latency ? slice->latency_ns : slice->virtual_ns), 1);
}

static void add_trial(KerfExperiments *experiments, const KerfSlice *curve, const KerfSlice *slice,
		      double cost)
{
	bool is_latency = kerf_experiments_get_point(experiments, curve->point)->is_latency;
	double duration_ns = fmax(round(is_latency ? (double)slice->virtual_ns : cost), 1);
	KerfTrial trial = { .number = experiments->trials->len + 1,
			    .target = curve->target,
			    .point = curve->point,
			    .speedup_pct = (double)slice->speedup_pct,
			    .duration_ns = (uint64_t)fmin(duration_ns, 0x1p62),
			    .visits = slice->visits,
			    .in_flight = is_latency ? cost / duration_ns : 0 };

	g_array_append_val(experiments->trials, trial);
}

/* Adds each baseline that @curve was compared with, once. Returns the cost of a visit in them. */
static double add_baselines(KerfSlices *slices, Run curve, bool is_latency)
{
	g_autoptr(GHashTable) added = g_hash_table_new(NULL, NULL);
	const KerfSlice *first = &curve.first->slice;
	KerfEstimate origin = { .target = first->target, .point = first->point };
	KerfRatio cost = { 0 };

	for (EACH(comparison, curve)) {
		for (int side = 0; side < 2; side++) {
			KerfSlice *slice = &g_array_index(slices->baselines, KerfSlice,
							  comparison->baselines[side]);

			if (!g_hash_table_add(added, slice))
				continue;
			kerf_ratio_add(&cost, get_cost(slice, is_latency), (double)slice->visits);
			add_trial(slices->experiments, first, slice, get_cost(slice, is_latency));
		}
	}
	origin.experiments = cost.count;
	g_array_append_val(slices->experiments->estimates, origin);
	return kerf_ratio_get(&cost);
}

/* Scaled so that a tool which merely divides their totals by the baselines' finds the same gain. */
static void add_trials(KerfExperiments *experiments, Run cell, double cost, bool is_latency)
{
	KerfRatio own = { 0 };

	for (EACH(comparison, cell))
		kerf_ratio_add(&own, get_cost(&comparison->slice, is_latency),
			       (double)comparison->slice.visits);
	for (EACH(comparison, cell))
		add_trial(experiments, &comparison->slice, &comparison->slice,
			  get_cost(&comparison->slice, is_latency) * cost / kerf_ratio_get(&own));
}

static void estimate_curve(KerfSlices *slices, Run curve, GArray *cells)
{
	KerfExperiments *experiments = slices->experiments;
	bool is_latency =
		kerf_experiments_get_point(experiments, curve.first->slice.point)->is_latency;
	double baseline_cost = add_baselines(slices, curve, is_latency);

	for (Run all = { curve.first, curve.first }; all.first < curve.end; all.first = all.end) {
		KerfCell cell;

		while (all.end < curve.end &&
		       all.end->slice.speedup_pct == all.first->slice.speedup_pct)
			all.end++;
		cell = estimate(keep_longest(all), is_latency);
		if (!isfinite(cell.estimate.gain_pct))
			continue;
		g_array_append_val(cells, cell);
		g_array_append_val(experiments->estimates, cell.estimate);
		add_trials(experiments, keep_longest(all),
			   baseline_cost * (1 - cell.estimate.gain_pct / 100), is_latency);
	}
}

GArray *kerf_slices_estimate(KerfSlices *slices)
{
	GArray *cells = g_array_new(FALSE, FALSE, sizeof(KerfCell));
	const KerfComparison *all;

	g_array_sort(slices->comparisons, compare_comparisons);
	all = (const KerfComparison *)slices->comparisons->data;
	for (guint start = 0, end = 0; start < slices->comparisons->len; start = end) {
		while (end < slices->comparisons->len &&
		       is_same_curve(&all[start].slice, &all[end].slice))
			end++;
		estimate_curve(slices, (Run){ &all[start], &all[end] }, cells);
	}
	return cells;
}
