/* Looks for flags that speed the leads up, and tries those in the real program. */
#include "advise/steps.h"
#include "base/error.h"
#include "base/time.h"
#include "base/units.h"
#include "codelet/replay/job.h"
#include "codelet/replay/replay.h"
#include "extract/extract.h"
#include "profile/cells.h"
#include "profile/file.h"
#include "target/run/limit.h"
#include "tune/gain.h"
#include "tune/hybrid.h"
#include "tune/tune.h"

#define CAPTURE_STEP "capturing"
#define TUNE_STEP "tuning"
#define MEASURE_STEP "measuring the gain of"

#define NATIVE "-march=native"
/* Where code lies changes its speed by as much. */
#define LEAST_SPEEDUP_RATIO 1.05
#define CAPTURE_SHARE 0.45
#define MOST_CAPTURE_RUN_NS KERF_NS_PER_SECOND
#define FIRST_LEAD_SHARE 0.7
#define TUNE_SHARE 0.5
#define COMPILE_SHARE 0.4
#define PREDICT_SHARE 0.2
#define MOST_PREDICT_NS (5 * KERF_NS_PER_SECOND)
#define MOST_MEASURE_NS (8 * KERF_NS_PER_SECOND)
#define MOST_PAIRS 12

static bool matters(const KerfLead *lead)
{
	return lead->if_halved.pct >= KERF_LEAST_GAIN_PCT && !kerf_lead_seems_idle(lead);
}

/* Where Kerf has ended the program early, that is why a call is missing. */
static bool is_for_lack_of_time(const KerfInquiry *inquiry, const GError *failure, bool lacks_calls)
{
	uint64_t limit_ns = inquiry->capture_limit_ns;

	return failure && (strstr(failure->message, KERF_INTERRUPTED_REASON) ||
			   (limit_ns && strstr(failure->message, KERF_ENDED_REASON)) ||
			   (limit_ns && limit_ns < MOST_CAPTURE_RUN_NS && lacks_calls));
}

static bool capture(KerfInquiry *inquiry, const char *dir, const char *const *names)
{
	g_autofree char *samples = kerf_inquiry_locate(inquiry, KERF_SAMPLES_DIR);
	uint64_t budget_ns = kerf_inquiry_allot(inquiry, CAPTURE_SHARE);
	KerfExtractOptions options = {
		.command = inquiry->options->command,
		.output = dir,
		.regions = names,
		.samples = samples,
		/* There are at least two runs, of which the second takes twice as long. */
		.run_limit_ns = inquiry->is_cut || 3 * inquiry->run_ns > budget_ns
					? MIN(budget_ns / 8, MOST_CAPTURE_RUN_NS)
					: 0,
		.only_captures = true,
		.timeout_ns = KERF_NS_PER_SECOND,
		.debug_dirs = inquiry->options->debug_dirs,
		.server = inquiry->options->server,
		.tell = kerf_notes_ignore,
	};
	g_autoptr(KerfProfile) regions = NULL;
	g_autoptr(GError) failure = NULL;
	KerfLimit limit;

	if (!kerf_step_begin(inquiry, CAPTURE_STEP, NULL))
		return false;
	inquiry->capture_limit_ns = options.run_limit_ns;
	kerf_limit_start(&limit, KERF_LIMIT_ALL, budget_ns);
	regions = kerf_extract(&options, &failure);
	kerf_step_end_with(
		inquiry, CAPTURE_STEP, NULL, failure,
		(kerf_limit_end(&limit) || is_for_lack_of_time(inquiry, failure, true)) &&
			!regions);
	return regions;
}

static const char *find_reason(const KerfProfile *tuned)
{
	const KerfTable *variants = kerf_profile_get_table(tuned, "variants");

	for (size_t row = 0; row < kerf_table_count_rows(variants); row++)
		if (!*kerf_cells_get_text(variants, row, "flags"))
			return kerf_cells_get_text(variants, row, "reason");
	return "";
}

/* The variants are sorted, so the first such is the best. */
static void name_portable(KerfLead *lead, const KerfTable *variants)
{
	for (size_t row = 0; strstr(lead->flags, NATIVE) && row < kerf_table_count_rows(variants);
	     row++) {
		const char *flags = kerf_cells_get_text(variants, row, "flags");
		double ratio = kerf_cells_get_number(variants, row, "speedup_ratio");

		if (*flags && !strstr(flags, NATIVE) && ratio >= LEAST_SPEEDUP_RATIO) {
			kerf_lead_add_evidence(lead,
					       "that build needs a CPU like this one; for any "
					       "other, %s makes it %s times",
					       flags, kerf_format_number(ratio).text);
			return;
		}
	}
}

static size_t count_tried(const KerfTable *variants)
{
	size_t count = 0;

	for (size_t row = 0; row < kerf_table_count_rows(variants); row++)
		count += *kerf_cells_get_text(variants, row, "flags") &&
			 !g_str_equal(kerf_cells_get_text(variants, row, "reason"),
				      KERF_UNTRIED_REASON);
	return count;
}

static void take_winner(KerfLead *lead, const KerfProfile *tuned, bool has_tried_all)
{
	json_object *winner =
		json_object_array_get_idx(json_object_object_get(tuned->meta, "winners"), 0);
	const char *flags = kerf_winner_get_text(winner, "flags");

	lead->speedup_ratio = kerf_winner_get_number(winner, "speedup_ratio");
	if (!*flags || lead->speedup_ratio < LEAST_SPEEDUP_RATIO ||
	    !(kerf_winner_get_number(winner, "low_ratio") > 1)) {
		if (has_tried_all)
			kerf_lead_add_evidence(
				lead, "none of %zu sets of flags makes it clearly faster",
				count_tried(kerf_profile_get_table(tuned, "variants")));
		return;
	}
	lead->flags = g_strdup(flags);
	lead->source = g_strdup(kerf_winner_get_text(winner, "source"));
	kerf_lead_add_evidence(lead,
			       "with %s its captured calls are %s times as fast, and verified",
			       flags, kerf_format_number(lead->speedup_ratio).text);
	name_portable(lead, kerf_profile_get_table(tuned, "variants"));
}

static void tune(KerfInquiry *inquiry, const char *dir, unsigned place, uint64_t budget_ns)
{
	KerfLead *lead = inquiry->leads->pdata[place];
	KerfTuneOptions options = { .compile = inquiry->options->compile,
				    .build_dir = inquiry->options->build_dir,
				    .tolerance = inquiry->options->tolerance,
				    .warmup = KERF_WARMUP_AUTO,
				    .compile_ns = (uint64_t)(COMPILE_SHARE * (double)budget_ns) + 1,
				    .keeps_compiler = true,
				    .is_one_of_several = true,
				    .is_final = true };
	g_autoptr(KerfProfile) tuned = kerf_tune_new_profile("tune");
	g_autoptr(GPtrArray) groups = NULL;
	g_autoptr(GError) failure = NULL;
	bool is_tuned, has_expired;
	KerfLimit limit;

	if (!kerf_step_begin(inquiry, TUNE_STEP, lead->name))
		return;
	lead->tuned = kerf_advise_locate_own(inquiry, place, "tuned.json");
	kerf_limit_start(&limit, KERF_LIMIT_ALL, budget_ns);
	is_tuned = (groups = kerf_extract_find_group(dir, lead->subject, &failure)) &&
		   kerf_tune(groups, &options, tuned, &failure) &&
		   kerf_profile_save(tuned, lead->tuned, &failure);
	has_expired = kerf_limit_end(&limit);
	if (is_tuned && !json_object_array_length(json_object_object_get(tuned->meta, "winners")))
		is_tuned = kerf_fail(&failure,
				     "not even its own command gave a verified variant (%s); "
				     "--compile or --build-dir gives the right one",
				     find_reason(tuned));
	has_expired |= is_for_lack_of_time(inquiry, failure, !groups);
	if (is_tuned)
		take_winner(lead, tuned, !has_expired && !kerf_process_count_interruptions());
	kerf_step_end_with(inquiry, TUNE_STEP, lead->name, failure,
			   (has_expired || kerf_process_count_interruptions()) && !lead->flags);
}

static double read_summary(const KerfProfile *profile, const char *name)
{
	return kerf_value_to_double(kerf_profile_get_summary(profile, name));
}

static void take_measurement(KerfLead *lead, const KerfProfile *hybrid)
{
	lead->measured =
		(KerfGain){ read_summary(hybrid, "measured_gain_pct"),
			    read_summary(hybrid, "low_pct"), read_summary(hybrid, "high_pct") };
	if (isfinite(lead->measured.pct)) {
		g_autofree char *gain = kerf_gain_describe(lead->measured);

		kerf_lead_add_evidence(
			lead, "linked into the program, that gained %s in %.0f pairs of runs", gain,
			read_summary(hybrid, "pairs"));
	}
	if (read_summary(hybrid, "has_failed") == 1)
		kerf_lead_add_evidence(lead, "linked into the program, that made it fail");
	if (read_summary(hybrid, "same_output") == 0)
		kerf_lead_add_evidence(lead, "the program then printed something else");
	lead->is_refuted = read_summary(hybrid, "has_failed") == 1 ||
			   read_summary(hybrid, "same_output") == 0 ||
			   lead->measured.high_pct < KERF_LEAST_GAIN_PCT;
}

/* Why the program cannot be timed whole, or NULL. */
static char *explain_no_pairs(const KerfInquiry *inquiry)
{
	uint64_t needed_ns = 2 * KERF_LEAST_PAIRS * inquiry->run_ns;

	if (inquiry->options->server->ready || inquiry->options->server->load)
		return g_strdup("a server has no run of its own to time; rebuild it, and compare "
				"the load's figures");
	if (inquiry->is_cut)
		return g_strdup("it takes whole runs, and the program did not end in its share of "
				"the budget; give it less work, or a larger --budget");
	if (needed_ns > kerf_inquiry_allot(inquiry, 1))
		return g_strdup_printf(
			"it takes %s, and the budget had less left; give a larger --budget",
			kerf_format_duration((double)needed_ns).text);
	return NULL;
}

static void measure(KerfInquiry *inquiry, KerfLead *lead, uint64_t budget_ns)
{
	KerfHybridOptions options = {
		.tuned = lead->tuned,
		.command = inquiry->options->command,
		.most_pairs = MOST_PAIRS,
		/* It may start one more pair just before its budget is over. */
		.budget_ns = budget_ns - MIN(budget_ns, 3 * inquiry->run_ns),
		.shows_output = inquiry->options->server->shows_output
	};
	g_autoptr(KerfProfile) hybrid = kerf_hybrid_new_profile();
	g_autofree char *reason = explain_no_pairs(inquiry);
	g_autoptr(GError) failure = NULL;
	KerfLimit limit;

	if (!kerf_step_begin(inquiry, MEASURE_STEP, lead->name))
		return;
	if (reason) {
		kerf_step_end(inquiry, MEASURE_STEP, lead->name, reason);
		return;
	}
	kerf_limit_start(&limit, KERF_LIMIT_ALL, kerf_inquiry_allot(inquiry, 1));
	if (kerf_hybrid(&options, hybrid, &failure))
		take_measurement(lead, hybrid);
	kerf_step_end_with(inquiry, MEASURE_STEP, lead->name, failure,
			   (kerf_limit_end(&limit) || kerf_process_count_interruptions()) &&
				   isnan(lead->measured.pct));
}

static void follow(KerfInquiry *inquiry, const char *dir, unsigned place, double share)
{
	KerfLead *lead = inquiry->leads->pdata[place];

	tune(inquiry, dir, place, kerf_inquiry_allot(inquiry, share * TUNE_SHARE));
	if (!lead->flags)
		return;
	kerf_advise_predict(
		inquiry, place,
		MIN(kerf_inquiry_allot(inquiry, share * PREDICT_SHARE), MOST_PREDICT_NS));
	if (!(lead->predicted.pct < KERF_LEAST_GAIN_PCT))
		measure(inquiry, lead,
			MIN(kerf_inquiry_allot(inquiry, share),
			    MOST_MEASURE_NS + 3 * inquiry->run_ns));
	else
		kerf_lead_add_evidence(lead, "that would gain the program next to nothing");
}

void kerf_advise_prove(KerfInquiry *inquiry)
{
	g_autofree char *dir = kerf_inquiry_locate(inquiry, KERF_CODELETS_DIR);
	const char *names[KERF_MAX_TUNED + 1] = { NULL };
	unsigned places[KERF_MAX_TUNED], count = 0;

	for (unsigned place = 0; place < MIN(inquiry->leads->len, KERF_MAX_TUNED); place++) {
		KerfLead *lead = inquiry->leads->pdata[place];
		const char *obstacle =
			matters(lead) ? kerf_advise_choose_subject(inquiry, lead) : NULL;

		inquiry->step_began_ns = kerf_monotonic_ns();
		if (obstacle)
			kerf_step_end(inquiry, CAPTURE_STEP, lead->name, obstacle);
		if (!lead->subject || g_strv_contains(names, lead->subject))
			continue;
		names[count] = lead->subject;
		places[count++] = place;
	}
	if (!count || !capture(inquiry, dir, names))
		return;
	for (unsigned i = 0; i < count && !kerf_process_count_interruptions(); i++)
		follow(inquiry, dir, places[i], i + 1 < count ? FIRST_LEAD_SHARE : 1);
}
