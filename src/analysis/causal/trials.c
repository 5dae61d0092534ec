#include "analysis/causal/trials.h"

#include "stats/ratio.h"

static bool is_same_curve(const KerfTrial *a, const KerfTrial *b)
{
	return a->target == b->target && a->point == b->point;
}

static int compare_trials(const void *a, const void *b)
{
	const KerfTrial *first = a, *second = b;

	if (first->target != second->target)
		return first->target < second->target ? -1 : 1;
	if (first->point != second->point)
		return first->point < second->point ? -1 : 1;
	return (first->speedup_pct > second->speedup_pct) -
	       (first->speedup_pct < second->speedup_pct);
}

/* Half of the 95% interval of @time / @base, with Welch's degrees of freedom. */
static double find_margin(const KerfRatio *time, const KerfRatio *base)
{
	double scale = kerf_ratio_get(base), quotient = kerf_ratio_get(time) / scale;
	double of_time = pow(kerf_ratio_get_error(time) / scale, 2);
	double of_base = pow(quotient * kerf_ratio_get_error(base) / scale, 2);
	double variance = of_time + of_base;
	double degrees = 1 / (pow(of_time / variance, 2) / (time->count - 1) +
			      pow(of_base / variance, 2) / (base->count - 1));

	/* Rounding may leave the degrees just below 1. */
	return variance > 0 ? kerf_student_factor(fmax(degrees, 1)) * sqrt(variance) : variance;
}

static void add_estimate(KerfExperiments *experiments, const KerfTrial *like, const KerfRatio *time,
			 const KerfRatio *base)
{
	double gain_pct = 100 * (1 - kerf_ratio_get(time) / kerf_ratio_get(base));
	double margin_pct = like->speedup_pct == 0 ? 0 : 100 * find_margin(time, base);
	KerfEstimate estimate = {
		.target = like->target,
		.point = like->point,
		.speedup_pct = like->speedup_pct,
		.gain_pct = gain_pct,
		.low_pct = gain_pct - margin_pct,
		.high_pct = gain_pct + margin_pct,
		.experiments = time->count,
	};

	if (isfinite(gain_pct))
		g_array_append_val(experiments->estimates, estimate);
}

/* Takes one curve's trials, by rising speed-up. Returns whether they have a baseline. */
static bool estimate_curve(KerfExperiments *experiments, const KerfTrial *trials, size_t count)
{
	bool is_latency = kerf_experiments_get_point(experiments, trials->point)->is_latency;
	KerfRatio base = { 0 }, time = { 0 };

	for (size_t i = 0; i < count; i++) {
		const KerfTrial *trial = &trials[i];

		/* Little's law: latency is the time spent in flight, over the arrivals. */
		kerf_ratio_add(&time,
			       (double)trial->duration_ns * (is_latency ? trial->in_flight : 1),
			       (double)trial->visits);
		if (i + 1 < count && trial[1].speedup_pct == trial->speedup_pct)
			continue;
		if (trial->speedup_pct == 0)
			base = time;
		if (!isnormal(kerf_ratio_get(&base)))
			return false;
		add_estimate(experiments, trial, &time, &base);
		time = (KerfRatio){ 0 };
	}
	return true;
}

unsigned kerf_trials_estimate(KerfExperiments *experiments)
{
	g_autoptr(GArray) sorted = g_array_copy(experiments->trials);
	const KerfTrial *trials = (const KerfTrial *)sorted->data;
	unsigned baseless = 0;
	bool has_base = false;

	g_array_sort(sorted, compare_trials);
	g_array_set_size(experiments->estimates, 0);
	for (guint start = 0, end = 0; start < sorted->len; start = end) {
		while (end < sorted->len && is_same_curve(&trials[start], &trials[end]))
			end++;
		has_base |= estimate_curve(experiments, &trials[start], end - start);
		if (end == sorted->len || trials[end].target != trials[start].target) {
			baseless += !has_base;
			has_base = false;
		}
	}
	return baseless;
}
