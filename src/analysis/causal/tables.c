/* The tables of a causal profile, and its headline. */
#include "analysis/causal/experiments.h"
#include "profile/cells.h"

#define HEADLINE_SPEEDUP_PCT 50
#define SHAPE_WIDTH 8
#define LEAST_HEIGHT_PCT 5
/* A smaller loss is no sign of anything. */
#define CONTENTION_PCT (-3)
#define CONTENTION_ADVICE                                                                          \
	"a sign of contention: look for a lock or a queue that it then reaches more often"

#define KEY_COLUMNS                                                                                \
	{ "name", .type = KERF_STRING, .key = true, .heading = "target" },                         \
	{                                                                                          \
		"point", .type = KERF_STRING, .key = true                                          \
	}
#define GAIN_COLUMNS                                                                               \
	{ "gain_pct", .type = KERF_NUMBER, .unit = "%", .role = KERF_AS_MAIN },                    \
		{ "low_pct", .type = KERF_NUMBER, .unit = "%", .heading = "low",                   \
		  .show = KERF_SHOW_BARE },                                                        \
	{                                                                                          \
		"high_pct", .type = KERF_NUMBER, .unit = "%", .heading = "high",                   \
			    .show = KERF_SHOW_BARE                                                 \
	}
#define GAIN_VALUES(estimate)                                                                      \
	kerf_real((estimate).gain_pct), kerf_real((estimate).low_pct),                             \
		kerf_real((estimate).high_pct)

static const KerfColumn target_columns[] = {
	KEY_COLUMNS,
	GAIN_COLUMNS,
	{ "impact_pct", .type = KERF_NUMBER, .unit = "%" },
	{ "cpu_pct", .type = KERF_NUMBER, .unit = "%", .heading = "CPU" },
	{ "samples", .type = KERF_INTEGER, .show = KERF_SHOW_NEVER },
	{ "curve", .type = KERF_STRING },
};
static const KerfSchema target_schema = { "targets", KERF_COLUMNS(target_columns),
					  .title = "Gain if the target took half its time" };

static const KerfColumn curve_columns[] = {
	KEY_COLUMNS,
	{ "speedup_pct", .type = KERF_NUMBER, .unit = "%", .key = true, .heading = "speed-up" },
	GAIN_COLUMNS,
	{ "experiments", .type = KERF_INTEGER },
};
static const KerfSchema curve_schema = { "curves",
					 KERF_COLUMNS(curve_columns),
					 .view = KERF_VIEW_CURVE,
					 .title = "Gain by speed-up",
					 .on_request = true,
					 .compare = KERF_COMPARE_ON_REQUEST };

static const KerfColumn point_columns[] = {
	{ "name", .type = KERF_STRING, .key = true, .heading = "point" },
	{ "kind", .type = KERF_STRING, .key = true },
	{ "mean_ns", .type = KERF_NUMBER, .unit = "ns", .better = KERF_LOWER },
};
static const KerfSchema point_schema = { "points", KERF_COLUMNS(point_columns),
					 .title = "Time per visit, or latency, with no speed-up",
					 .on_request = true };

static const KerfColumn trial_columns[] = {
	{ "number", .type = KERF_INTEGER, .key = true, .show = KERF_SHOW_BARE },
	KEY_COLUMNS,
	{ "speedup_pct", .type = KERF_NUMBER, .unit = "%", .heading = "speed-up" },
	{ "duration_ns", .type = KERF_INTEGER, .unit = "ns" },
	{ "visits", .type = KERF_INTEGER },
	{ "in_flight", .type = KERF_NUMBER, .show = KERF_SHOW_IF_ANY },
};
static const KerfSchema trial_schema = { "experiments", KERF_COLUMNS(trial_columns),
					 .title = "Experiments", .on_request = true,
					 .compare = KERF_COMPARE_NEVER };

/* One target's estimates at one point, by speed-up. */
typedef struct {
	const KerfEstimate *first, *last;
	KerfEstimate at_half;
	double impact_pct;
} Curve;

static int compare_numbers(double a, double b)
{
	return (a > b) - (a < b);
}

static int compare_estimates(const void *a, const void *b)
{
	const KerfEstimate *first = a, *second = b;

	return compare_numbers(first->point, second->point)
		       ?: compare_numbers(first->target, second->target)
				  ?: compare_numbers(first->speedup_pct, second->speedup_pct);
}

static double blend(double from, double to, double share)
{
	return share == 1 ? to : from + share * (to - from);
}

/* NaN beyond the curve's end. */
static KerfEstimate interpolate(const Curve *curve, double speedup_pct)
{
	for (const KerfEstimate *from = curve->first; from < curve->last; from++) {
		const KerfEstimate *to = from + 1;
		double share =
			(speedup_pct - from->speedup_pct) / (to->speedup_pct - from->speedup_pct);

		if (share <= 1)
			return (KerfEstimate){
				.gain_pct = blend(from->gain_pct, to->gain_pct, share),
				.low_pct = blend(from->low_pct, to->low_pct, share),
				.high_pct = blend(from->high_pct, to->high_pct, share),
			};
	}
	return (KerfEstimate){ .gain_pct = NAN, .low_pct = NAN, .high_pct = NAN };
}

static double find_mean(const Curve *curve)
{
	double area = 0;

	for (const KerfEstimate *from = curve->first; from < curve->last; from++)
		area += (from[1].speedup_pct - from->speedup_pct) *
			(from->gain_pct + from[1].gain_pct) / 2;
	return area / (curve->last->speedup_pct - curve->first->speedup_pct);
}

static int compare_falling(double a, double b)
{
	return compare_numbers(isnan(b) ? -INFINITY : b, isnan(a) ? -INFINITY : a);
}

static int compare_curves(const void *a, const void *b)
{
	const Curve *first = a, *second = b;

	return compare_numbers(first->first->point, second->first->point)
		       ?: compare_falling(first->at_half.gain_pct, second->at_half.gain_pct)
				  ?: compare_falling(first->impact_pct, second->impact_pct);
}

/* Best first, within each point. */
static GArray *find_curves(GArray *estimates)
{
	GArray *curves = g_array_new(FALSE, FALSE, sizeof(Curve));

	g_array_sort(estimates, compare_estimates);
	for (guint start = 0, end; start < estimates->len; start = end) {
		const KerfEstimate *all = (const KerfEstimate *)estimates->data;
		Curve curve = { .first = &all[start] };

		for (end = start; end < estimates->len && all[end].point == all[start].point &&
				  all[end].target == all[start].target;
		     end++)
			curve.last = &all[end];
		curve.at_half = interpolate(&curve, HEADLINE_SPEEDUP_PCT);
		curve.impact_pct = find_mean(&curve);
		if (curve.last != curve.first)
			g_array_append_val(curves, curve);
	}
	g_array_sort(curves, compare_curves);
	return curves;
}

/* What the small curves share: the speed-up at their right end, and the gain of a full block. */
typedef struct {
	double widest_pct, highest_pct;
} Axes;

/* A clear loss shows as v. */
static char *draw(const Curve *curve, Axes axes)
{
	static const char *const blocks[] = { "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█" };
	const double top = G_N_ELEMENTS(blocks) - 1;
	GString *shape = g_string_new(NULL);

	for (unsigned i = 0; i < SHAPE_WIDTH; i++) {
		KerfEstimate at = interpolate(curve, axes.widest_pct * i / (SHAPE_WIDTH - 1));
		double level = fmin(fmax(round(at.gain_pct / axes.highest_pct * top), 0), top);

		if (!isnan(at.gain_pct))
			g_string_append(shape, at.high_pct < 0 ? "v" : blocks[(unsigned)level]);
	}
	return g_string_free(shape, FALSE);
}

/* Rows are known by their point's name alone. */
static char *label_point(const KerfExperiments *experiments, uint32_t index)
{
	const KerfPoint *point = kerf_experiments_get_point(experiments, index);
	bool is_shared = point->is_latency &&
			 g_hash_table_contains(experiments->point_numbers[false], point->name);

	return g_strconcat(point->name, is_shared ? KERF_LATENCY_MARK : "", NULL);
}

static void add_curve(const KerfExperiments *experiments, const Curve *curve, Axes axes,
		      KerfProfile *profile)
{
	const KerfTarget *target = kerf_experiments_get_target(experiments, curve->first->target);
	KerfValue name = kerf_string(target->name);
	g_autofree char *label = label_point(experiments, curve->first->point);
	KerfValue point = kerf_string(label);
	g_autofree char *shape = draw(curve, axes);

	kerf_table_add(kerf_profile_get_table(profile, target_schema.name), name, point,
		       GAIN_VALUES(curve->at_half), kerf_real(curve->impact_pct),
		       kerf_real(target->cpu_pct), kerf_uint(target->samples), kerf_string(shape));
	for (const KerfEstimate *estimate = curve->first; estimate <= curve->last; estimate++)
		kerf_table_add(kerf_profile_get_table(profile, curve_schema.name), name, point,
			       kerf_real(estimate->speedup_pct), GAIN_VALUES(*estimate),
			       kerf_uint(estimate->experiments));
}

static void report_trials(const KerfExperiments *experiments, KerfProfile *profile)
{
	KerfTable *points = kerf_profile_add_table(profile, &point_schema);
	KerfTable *trials = kerf_profile_add_table(profile, &trial_schema);
	g_autofree double *ns = g_new0(double, experiments->points->len);
	g_autofree double *visits = g_new0(double, experiments->points->len);

	for (guint i = 0; i < experiments->trials->len; i++) {
		const KerfTrial *trial = &g_array_index(experiments->trials, KerfTrial, i);
		const KerfPoint *point = kerf_experiments_get_point(experiments, trial->point);
		g_autofree char *label = label_point(experiments, trial->point);

		kerf_table_add(
			trials, kerf_uint(trial->number),
			kerf_string(kerf_experiments_get_target(experiments, trial->target)->name),
			kerf_string(label), kerf_real(trial->speedup_pct),
			kerf_uint(trial->duration_ns), kerf_uint(trial->visits),
			kerf_if(point->is_latency, kerf_real(trial->in_flight)));
		if (trial->speedup_pct != 0)
			continue;
		ns[trial->point] +=
			(double)trial->duration_ns * (point->is_latency ? trial->in_flight : 1);
		visits[trial->point] += (double)trial->visits;
	}
	for (guint i = 0; i < experiments->points->len; i++) {
		const KerfPoint *point = kerf_experiments_get_point(experiments, i);
		g_autofree char *label = label_point(experiments, i);

		kerf_table_add(points, kerf_string(label),
			       kerf_string(point->is_latency ? "latency" : "throughput"),
			       kerf_real(ns[i] / visits[i]));
	}
}

void kerf_experiments_report(KerfExperiments *experiments, KerfProfile *profile)
{
	g_autoptr(GArray) curves = find_curves(experiments->estimates);
	Axes axes = { .highest_pct = LEAST_HEIGHT_PCT };

	kerf_profile_add_table(profile, &target_schema);
	kerf_profile_add_table(profile, &curve_schema);
	for (guint i = 0; i < experiments->estimates->len; i++) {
		const KerfEstimate *estimate =
			&g_array_index(experiments->estimates, KerfEstimate, i);

		axes.widest_pct = fmax(axes.widest_pct, estimate->speedup_pct);
		axes.highest_pct = fmax(axes.highest_pct, estimate->gain_pct);
	}
	for (guint i = 0; i < curves->len; i++)
		add_curve(experiments, &g_array_index(curves, Curve, i), axes, profile);
	report_trials(experiments, profile);
}

static const char *describe_measure(const KerfProfile *profile, const char *point)
{
	const KerfTable *points = kerf_profile_get_table(profile, point_schema.name);

	for (size_t row = 0; points && row < kerf_table_count_rows(points); row++)
		if (g_str_equal(kerf_cells_get_text(points, row, "name"), point) &&
		    g_str_equal(kerf_cells_get_text(points, row, "kind"), "latency"))
			return "the latency of";
	return g_str_equal(point, KERF_END_TO_END_POINT) ? "the time" : "the time per";
}

/* An earlier conclusion may have noted targets that are now gone. */
static void forget_contention(KerfProfile *profile)
{
	for (guint i = profile->notes->len; i-- > 0;)
		if (g_str_has_suffix(profile->notes->pdata[i], CONTENTION_ADVICE))
			g_ptr_array_remove_index(profile->notes, i);
}

void kerf_experiments_conclude(KerfProfile *profile)
{
	const KerfTable *targets = kerf_profile_get_table(profile, target_schema.name);
	const char *name, *point, *measure;
	double gain_pct;

	forget_contention(profile);
	if (!kerf_cells_count_rows(targets)) {
		kerf_profile_set_headline(profile,
					  "there are too few experiments to rank anything");
		return;
	}
	name = kerf_cells_get_text(targets, 0, "name");
	point = kerf_cells_get_text(targets, 0, "point");
	measure = describe_measure(profile, point);
	gain_pct = kerf_cells_get_number(targets, 0, "gain_pct");
	if (isnan(gain_pct))
		kerf_profile_set_headline(profile, "%s has the most impact on %s %s", name, measure,
					  point);
	else if (gain_pct <= 0 || kerf_cells_get_number(targets, 0, "low_pct") <= 0)
		kerf_profile_set_headline(profile, "no target clearly cuts %s %s; %s leads",
					  measure, point, name);
	else
		kerf_profile_set_headline(profile, "%s twice as fast would cut %s %s by %.0f%%%s",
					  name, measure, point, gain_pct,
					  isnan(kerf_cells_get_number(targets, 0, "low_pct"))
						  ? ", on too few experiments to be sure"
						  : "");
	for (size_t row = 0; row < kerf_table_count_rows(targets); row++)
		if (kerf_cells_get_number(targets, row, "high_pct") < 0 &&
		    kerf_cells_get_number(targets, row, "impact_pct") < 0 &&
		    kerf_cells_get_number(targets, row, "gain_pct") < CONTENTION_PCT)
			kerf_profile_add_note(
				profile, "making %s faster would slow %s down, " CONTENTION_ADVICE,
				kerf_cells_get_text(targets, row, "name"),
				kerf_cells_get_text(targets, row, "point"));
}
