/* What each function would gain: from causal experiments, or else from its share of the samples. */
#include "advise/steps.h"
#include "analysis/report.h"
#include "base/error.h"
#include "base/time.h"
#include "causal/causal.h"
#include "profile/cells.h"
#include "target/process.h"

#define STEP "experimenting"
#define DOUBT_STEP "checking what seems not to matter"
#define CURVE_STEP "predicting the gain of"
#define BUDGET_SHARE 0.35
#define MOST_NS (40 * KERF_NS_PER_SECOND)
#define DOUBT_SHARE 0.08
#define MOST_DOUBT_NS (5 * KERF_NS_PER_SECOND)
/* Where a speed-up moves the bottleneck, coarser samples make the gain come out too low. */
#define FINE_SAMPLE_HZ 3989
#define MAX_LEADS 8
#define LEAST_SELF_PCT 2
#define INTERVAL_FACTOR 1.96

static bool experiment(const KerfInquiry *inquiry, KerfCausalOptions *options, const char *dir,
		       uint64_t budget_ns, GError **error)
{
	const char *points[] = { inquiry->point, NULL };
	unsigned sample_hz = options->record.sample_hz;
	int status = 0;

	options->record = kerf_inquiry_describe_run(inquiry, dir);
	options->record.sample_hz = sample_hz;
	options->record.sites = inquiry->point ? points : NULL;
	options->record.budget_ns = budget_ns;
	options->is_end_to_end = inquiry->is_end_to_end;
	return kerf_causal(options, &status, error) &&
	       kerf_reruns_check(inquiry->reruns, options->record.command[0],
				 kerf_process_count_interruptions() ? 0 : status, error);
}

static KerfProfile *report(const char *first, const char *second, GError **error)
{
	return kerf_report_make((const char *[]){ first, second, NULL },
				&(KerfReportOptions){ .skips_stacks = true }, error);
}

static KerfGain read_gain(const KerfTable *table, size_t row)
{
	return (KerfGain){ kerf_cells_get_number(table, row, "gain_pct"),
			   kerf_cells_get_number(table, row, "low_pct"),
			   kerf_cells_get_number(table, row, "high_pct") };
}

/* A program may have points of its own as well. */
static bool is_at_point(const KerfInquiry *inquiry, const KerfTable *table, size_t row)
{
	const KerfTable *targets = kerf_profile_get_table(inquiry->causal, "targets");
	const char *point = kerf_cells_get_text(targets, 0, "point");

	for (size_t i = 0; i < kerf_table_count_rows(targets); i++)
		if (!g_strcmp0(kerf_cells_get_text(targets, i, "point"), inquiry->point))
			point = inquiry->point;
	return g_str_equal(kerf_cells_get_text(table, row, "point"), point);
}

static void describe_gain(KerfLead *lead)
{
	g_autofree char *gain = kerf_gain_describe(lead->if_halved);

	kerf_lead_add_evidence(
		lead, "it has %.0f%% of the CPU time, and in experiments halving that gained %s",
		lead->cpu_pct, gain);
}

static void take_targets(KerfInquiry *inquiry)
{
	const KerfTable *targets = kerf_profile_get_table(inquiry->causal, "targets");

	for (size_t row = 0; row < kerf_cells_count_rows(targets); row++) {
		KerfGain gain = read_gain(targets, row);

		if (is_at_point(inquiry, targets, row) && !isnan(gain.pct))
			describe_gain(kerf_inquiry_add_lead(
				inquiry, kerf_cells_get_text(targets, row, "name"),
				kerf_cells_get_number(targets, row, "cpu_pct"), gain));
	}
}

/* The experiments spend their time on the leaders, and leave the others' intervals wide. */
static void settle_doubts(KerfInquiry *inquiry, const char *first)
{
	g_autofree char *dir = kerf_inquiry_locate(inquiry, KERF_DOUBTS_DIR);
	g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
	KerfCausalOptions options = { .speedups_pct = { KERF_SCREENING_PCT } };
	g_autoptr(GError) failure = NULL;
	KerfProfile *pooled;

	for (guint i = 0; i < inquiry->leads->len; i++) {
		KerfLead *lead = inquiry->leads->pdata[i];

		if (kerf_lead_seems_idle(lead) && !kerf_lead_is_idle(lead))
			g_ptr_array_add(names, lead->name);
	}
	if (!names->len || !kerf_step_begin(inquiry, DOUBT_STEP, NULL))
		return;
	options.targets = (const char *const *)names->pdata;
	if (experiment(inquiry, &options, dir,
		       MIN(kerf_inquiry_allot(inquiry, DOUBT_SHARE), MOST_DOUBT_NS), &failure) &&
	    (pooled = report(first, dir, &failure))) {
		kerf_profile_free(inquiry->causal);
		inquiry->causal = pooled;
		g_ptr_array_set_size(inquiry->leads, 0);
		take_targets(inquiry);
	}
	kerf_step_end_with(inquiry, DOUBT_STEP, NULL, failure, false);
}

/* Amdahl's law, for the time that the program spends on a CPU. */
static KerfGain gain_by_share(const KerfInquiry *inquiry, double cpu_pct, double speedup_pct)
{
	double cpu_ns = (double)kerf_profile_get_summary(inquiry->samples, "cpu_ns").uint;
	double samples = (double)kerf_profile_get_summary(inquiry->samples, "samples").uint;
	double factor = fmin(cpu_ns / (double)inquiry->run_ns, 1) * speedup_pct / 100;
	double margin = kerf_advise_is_one_thread(inquiry)
				? INTERVAL_FACTOR * sqrt(cpu_pct * (100 - cpu_pct) / samples)
				: NAN;

	return (KerfGain){ factor * cpu_pct, factor * (cpu_pct - margin),
			   factor * (cpu_pct + margin) };
}

/* Those with the most time of their own, so that callers such as main do not crowd the list. */
static void take_samples(KerfInquiry *inquiry)
{
	KerfTable *functions = kerf_profile_get_table(inquiry->samples, "functions");

	kerf_table_sort(functions, "self_pct", KERF_DESCENDING);
	for (size_t row = 0;
	     row < kerf_table_count_rows(functions) && inquiry->leads->len < MAX_LEADS; row++) {
		double self_pct = kerf_cells_get_number(functions, row, "self_pct");

		if (self_pct >= LEAST_SELF_PCT && *kerf_cells_get_text(functions, row, "module"))
			kerf_lead_add_evidence(
				kerf_inquiry_add_lead(
					inquiry, kerf_cells_get_text(functions, row, "name"),
					self_pct,
					gain_by_share(inquiry, self_pct, KERF_SCREENING_PCT)),
				"its own code has %.0f%% of the CPU time", self_pct);
	}
	if (inquiry->leads->len)
		kerf_profile_add_note(
			inquiry->profile,
			kerf_advise_is_one_thread(inquiry)
				? "the gains follow from each function's share of the time, as one "
				  "thread does the work"
				: "the gains are guesses from each function's share of the CPU "
				  "time, and with several threads they can be far off");
}

bool kerf_advise_weigh(KerfInquiry *inquiry, GError **error)
{
	g_autofree char *dir = kerf_inquiry_locate(inquiry, KERF_CAUSAL_DIR);
	KerfCausalOptions options = { .speedups_pct = { 25, KERF_SCREENING_PCT, 75 } };
	g_autoptr(GError) failure = NULL;

	if (!kerf_step_begin(inquiry, STEP, NULL)) {
		take_samples(inquiry);
		return true;
	}
	if (!inquiry->point && !inquiry->has_own_points && !inquiry->is_end_to_end)
		(void)kerf_fail(&failure, "no function is called often and evenly enough to be a "
					  "progress point; --progress names one");
	else if (experiment(inquiry, &options, dir,
			    MIN(kerf_inquiry_allot(inquiry, BUDGET_SHARE), MOST_NS), &failure) &&
		 (inquiry->causal = report(dir, NULL, &failure)))
		take_targets(inquiry);
	else if (inquiry->options->progress && !kerf_process_count_interruptions()) {
		g_propagate_error(error, g_steal_pointer(&failure));
		return false;
	}
	if (!failure && !inquiry->leads->len)
		(void)kerf_fail(&failure,
				"no function was tried often enough; give a larger --budget");
	kerf_step_end_with(inquiry, STEP, NULL, failure, false);
	if (failure) {
		g_clear_pointer(&inquiry->causal, kerf_profile_free);
		take_samples(inquiry);
		return true;
	}
	for (guint i = 0; i < inquiry->causal->notes->len; i++)
		kerf_profile_add_note(inquiry->profile, "%s",
				      (char *)inquiry->causal->notes->pdata[i]);
	settle_doubts(inquiry, dir);
	return true;
}

static KerfGain blend(KerfGain from, KerfGain to, double share)
{
	return share == 1 ? to
			  : (KerfGain){ from.pct + share * (to.pct - from.pct),
					from.low_pct + share * (to.low_pct - from.low_pct),
					from.high_pct + share * (to.high_pct - from.high_pct) };
}

/* Past the curve's end there may be another bottleneck, so it is taken to stay level. */
static KerfGain follow_curve(const KerfInquiry *inquiry, const KerfProfile *causal,
			     const char *name, double speedup_pct)
{
	const KerfTable *curves = kerf_profile_get_table(causal, "curves");
	KerfGain last = { 0 };
	double last_pct = 0;

	for (size_t row = 0; row < kerf_cells_count_rows(curves); row++) {
		double at_pct = kerf_cells_get_number(curves, row, "speedup_pct");

		if (!g_str_equal(kerf_cells_get_text(curves, row, "name"), name) ||
		    !is_at_point(inquiry, curves, row) || isnan(read_gain(curves, row).pct))
			continue;
		if (at_pct >= speedup_pct)
			return blend(last, read_gain(curves, row),
				     (speedup_pct - last_pct) / (at_pct - last_pct));
		last = read_gain(curves, row);
		last_pct = at_pct;
	}
	return last_pct ? last : KERF_UNKNOWN_GAIN;
}

void kerf_advise_predict(KerfInquiry *inquiry, unsigned place, uint64_t budget_ns)
{
	KerfLead *lead = inquiry->leads->pdata[place];
	g_autofree char *dir = kerf_advise_locate_own(inquiry, place, KERF_CAUSAL_DIR);
	KerfCausalOptions options = { .targets = (const char *[]){ lead->subject, NULL },
				      .record.sample_hz = FINE_SAMPLE_HZ,
				      .speedups_pct = { (unsigned)fmax(
					      round(100 - 100 / lead->speedup_ratio), 1) } };
	g_autoptr(KerfProfile) own = NULL;
	g_autoptr(GError) failure = NULL;

	if (!inquiry->causal) {
		gssize row = kerf_advise_find_function(inquiry, lead->subject);

		/* A codelet holds the callees too. */
		lead->predicted = gain_by_share(
			inquiry,
			kerf_cells_get_number(kerf_profile_get_table(inquiry->samples, "functions"),
					      row, "total_pct"),
			100 - 100 / lead->speedup_ratio);
		return;
	}
	if (kerf_step_begin(inquiry, CURVE_STEP, lead->name)) {
		if (experiment(inquiry, &options, dir, budget_ns, &failure) &&
		    (own = report(dir, NULL, &failure)))
			lead->predicted =
				follow_curve(inquiry, own, lead->subject, options.speedups_pct[0]);
		kerf_step_end_with(inquiry, CURVE_STEP, lead->name, failure, false);
	}
	if (isnan(lead->predicted.pct))
		lead->predicted =
			follow_curve(inquiry, inquiry->causal, lead->name, options.speedups_pct[0]);
}
