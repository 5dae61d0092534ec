/* What each function would gain: from causal experiments, or else from its share of the samples. */
#include "advise/steps.h"
#include "analysis/report.h"
#include "base/error.h"
#include "base/time.h"
#include "causal/causal.h"
#include "profile/cells.h"
#include "target/run/process.h"

#define STEP "experimenting"
#define DOUBT_STEP "checking what seems not to matter"
#define CURVE_STEP "predicting the gain of"
#define BUDGET_SHARE 0.35
#define MOST_NS (40 * KERF_NS_PER_SECOND)
#define DOUBT_SHARE 0.08
#define MOST_DOUBT_NS (5 * KERF_NS_PER_SECOND)
/* Where a speed-up moves the bottleneck, coarser samples make the gain come out too low. */
#define FINE_SAMPLE_HZ 3989
/* Above this, one thread's waits are too few to explain a gain. */
#define MOSTLY_BUSY_SHARE 0.9
/* A gain so many times what its CPU time allows comes from its waits. */
#define WAITING_FACTOR 4
/* All of a server's work is within its event loop. */
#define EVENT_LOOP_PCT 90

static bool experiment(const KerfInquiry *inquiry, KerfCausalOptions options, const char *dir,
		       uint64_t budget_ns, GError **error)
{
	const char *points[] = { inquiry->point, NULL };
	unsigned sample_hz = options.record.sample_hz;
	int status = 0;

	options.record = kerf_inquiry_describe_run(inquiry, dir);
	options.record.sample_hz = sample_hz;
	options.record.sites = inquiry->point ? points : NULL;
	options.record.budget_ns = budget_ns;
	options.is_end_to_end = inquiry->is_end_to_end;
	return kerf_causal(&options, &status, error) &&
	       kerf_reruns_check(inquiry->reruns, options.record.command[0],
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

/* NaN if it was in no sample of the first run. */
static double get_total_pct(const KerfInquiry *inquiry, const char *name)
{
	gssize row = kerf_advise_find_function(inquiry, name);

	return row < 0 ? NAN : kerf_cells_get_number(inquiry->functions, row, "total_pct");
}

/*
 * One thread gains just what a function's time allows. Experiments give less on a busy machine, and
 * more if they missed a phase. Returns whether it has replaced @gain.
 */
static bool hold_to_share(const KerfInquiry *inquiry, const char *name, double speedup_pct,
			  KerfGain *gain)
{
	KerfGain share =
		kerf_advise_gain_by_share(inquiry, get_total_pct(inquiry, name), speedup_pct);
	bool is_too_low =
		gain->high_pct < share.low_pct || (inquiry->is_crowded && gain->pct < share.pct);
	bool is_too_high = gain->low_pct > share.high_pct && !inquiry->is_cut &&
			   inquiry->busy_share > MOSTLY_BUSY_SHARE;

	if (!kerf_advise_is_one_thread(inquiry) || !(is_too_low || is_too_high))
		return false;
	*gain = share;
	return true;
}

static bool waits_for_clients(const char *name)
{
	return g_regex_match_simple("^_*(libc_)?(epoll_p?wait|p?poll|p?select|accept)[0-9]?$", name,
				    0, 0);
}

static void take_target(KerfInquiry *inquiry, const char *name, double cpu_pct, KerfGain gain)
{
	g_autofree char *text = kerf_gain_describe(gain);
	KerfLead *lead = kerf_inquiry_add_lead(inquiry, name, cpu_pct, gain);

	if (hold_to_share(inquiry, name, KERF_SCREENING_PCT, &lead->if_halved)) {
		lead->cpu_pct = get_total_pct(inquiry, name);
		kerf_lead_add_evidence(lead,
				       "it has %.0f%% of the one thread's CPU time, which is surer "
				       "than the experiments' gain of %s",
				       lead->cpu_pct, text);
		return;
	}
	lead->mostly_waits = kerf_advise_is_one_thread(inquiry) &&
			     gain.low_pct > WAITING_FACTOR * inquiry->busy_share * cpu_pct / 2;
	/* A server waits for its load, which is no fault of its own. */
	if (lead->mostly_waits && inquiry->options->server->load &&
	    (cpu_pct > EVENT_LOOP_PCT || waits_for_clients(name))) {
		g_ptr_array_remove(inquiry->leads, lead);
		return;
	}
	kerf_lead_add_evidence(
		lead, "it has %.0f%% of the CPU time, and in experiments halving %s gained %s",
		cpu_pct, lead->mostly_waits ? "its waits" : "that", text);
}

static void take_targets(KerfInquiry *inquiry)
{
	const KerfTable *targets = kerf_profile_get_table(inquiry->causal, "targets");

	for (size_t row = 0; row < kerf_cells_count_rows(targets); row++) {
		KerfGain gain = read_gain(targets, row);

		if (is_at_point(inquiry, targets, row) && !isnan(gain.pct))
			take_target(inquiry, kerf_cells_get_text(targets, row, "name"),
				    kerf_cells_get_number(targets, row, "cpu_pct"), gain);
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
	if (experiment(inquiry, options, dir,
		       MIN(kerf_inquiry_allot(inquiry, DOUBT_SHARE), MOST_DOUBT_NS), &failure) &&
	    (pooled = report(first, dir, &failure))) {
		kerf_profile_free(inquiry->causal);
		inquiry->causal = pooled;
		g_ptr_array_set_size(inquiry->leads, 0);
		take_targets(inquiry);
	}
	kerf_step_end_with(inquiry, DOUBT_STEP, NULL, failure, false);
}

static void take_samples(KerfInquiry *inquiry)
{
	g_clear_pointer(&inquiry->causal, kerf_profile_free);
	g_ptr_array_set_size(inquiry->leads, 0);
	kerf_advise_add_leads_by_share(inquiry);
	if (inquiry->leads->len)
		kerf_profile_add_note(
			inquiry->profile,
			kerf_advise_is_one_thread(inquiry)
				? "the gains follow from each function's share of the time, as one "
				  "thread does the work"
				: "the gains are guesses from each function's share of the CPU "
				  "time, and with several threads they can be far off");
}

static bool has_found_gain(const KerfInquiry *inquiry)
{
	for (guint i = 0; i < inquiry->leads->len; i++)
		if (((KerfLead *)inquiry->leads->pdata[i])->if_halved.pct >= KERF_LEAST_GAIN_PCT)
			return true;
	return false;
}

/* Less any fix that takes an option of kerf causal alone. */
static void copy_notes(const KerfInquiry *inquiry)
{
	for (guint i = 0; i < inquiry->causal->notes->len; i++) {
		const char *note = inquiry->causal->notes->pdata[i], *fix = g_strrstr(note, "; ");
		bool is_foreign = fix && (strstr(fix, "--end-to-end") || strstr(fix, "--scope"));

		/* One thread's gains have been held to its shares. */
		if (strstr(note, "waited for a CPU") && kerf_advise_is_one_thread(inquiry))
			continue;
		kerf_profile_add_note(inquiry->profile, "%.*s",
				      (int)(is_foreign ? (size_t)(fix - note) : strlen(note)),
				      note);
	}
}

static int compare_gains(gconstpointer a, gconstpointer b)
{
	double first = (*(KerfLead *const *)a)->if_halved.pct,
	       second = (*(KerfLead *const *)b)->if_halved.pct;

	return (first < second) - (first > second);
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
		(void)kerf_fail(&failure, "%s", inquiry->no_point ?: KERF_OUT_OF_TIME);
	else if (experiment(inquiry, options, dir,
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
	if (!failure && inquiry->is_crowded && !kerf_advise_is_one_thread(inquiry) &&
	    !has_found_gain(inquiry))
		(void)kerf_fail(&failure, "with too few CPUs free, nothing showed a gain; use an "
					  "idle machine, or fewer threads");
	kerf_step_end_with(inquiry, STEP, NULL, failure, false);
	if (failure) {
		take_samples(inquiry);
		return true;
	}
	copy_notes(inquiry);
	settle_doubts(inquiry, dir);
	/* A phase in which the point is not reached has had no experiments. */
	if (kerf_advise_is_one_thread(inquiry))
		kerf_advise_add_leads_by_share(inquiry);
	g_ptr_array_sort(inquiry->leads, compare_gains);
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

	/* A codelet holds the callees too. */
	if (lead->is_by_share) {
		lead->predicted = kerf_advise_gain_by_share(
			inquiry, get_total_pct(inquiry, lead->subject), options.speedups_pct[0]);
		return;
	}
	if (kerf_step_begin(inquiry, CURVE_STEP, lead->name)) {
		if (experiment(inquiry, options, dir, budget_ns, &failure) &&
		    (own = report(dir, NULL, &failure)))
			lead->predicted =
				follow_curve(inquiry, own, lead->subject, options.speedups_pct[0]);
		kerf_step_end_with(inquiry, CURVE_STEP, lead->name, failure, false);
	}
	if (isnan(lead->predicted.pct))
		lead->predicted =
			follow_curve(inquiry, inquiry->causal, lead->name, options.speedups_pct[0]);
	hold_to_share(inquiry, lead->subject, options.speedups_pct[0], &lead->predicted);
}
