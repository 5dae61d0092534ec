/* The measurements of trials, as tables. */
#include "base/time.h"
#include "base/units.h"
#include "bench/trial.h"
#include "target/run/process.h"

/* The exact test on signed ranks gets under 1% with this many. */
#define LEAST_USEFUL_PAIRS 8
#define SHORT_NS (2 * KERF_NS_PER_MS)

const char *kerf_trial_name_figure(const KerfTrial *trial, const KerfArm *arm,
				   const KerfFigure *figure)
{
	g_autofree char *name = kerf_parameters_label(trial->parameters, figure->name);

	return g_intern_string(*figure->name ? name : arm->label);
}

static void add_runs(GArray *rows, const KerfTrial *trial, const KerfArm *arm, const char *version)
{
	for (guint i = 0; i < arm->outcomes->len; i++) {
		const KerfOutcome *outcome = &g_array_index(arm->outcomes, KerfOutcome, i);
		KerfRunRow row = { arm->name,
				   version,
				   trial->parameters,
				   i + 1,
				   (double)outcome->wall_ns,
				   (double)(outcome->user_ns + outcome->system_ns),
				   (double)outcome->user_ns,
				   (double)outcome->system_ns,
				   (double)outcome->peak_rss_bytes,
				   outcome->status };

		g_array_append_val(rows, row);
	}
}

static void add_results(KerfProfile *profile, const KerfTrial *trial, const KerfArm *arm,
			const char *version)
{
	for (guint i = 0; i < arm->figures->all->len; i++) {
		const KerfFigure *figure = arm->figures->all->pdata[i];

		for (guint round = 0; round < figure->values->len; round++)
			kerf_results_add(profile, kerf_trial_name_figure(trial, arm, figure),
					 version, figure,
					 g_array_index(figure->values, double, round));
	}
}

static void note_trust(const KerfTrial *trial, const KerfArm *arm, KerfProfile *profile)
{
	const KerfFigure *wall =
		trial->collect ? NULL : kerf_figures_find(arm->figures, "", KERF_METRIC_WALL);

	if (!trial->rounds)
		kerf_profile_add_note(profile, "there was no time to measure %s", arm->label);
	if (arm->is_absent)
		kerf_profile_add_note(profile, "job %s does not run at %s, so it counts as new",
				      trial->job, arm->version);
	if (wall && kerf_figure_get_median(wall) < SHORT_NS)
		kerf_profile_add_note(
			profile,
			"a run under %s is mostly the start of its process; give it more work",
			kerf_format_duration(SHORT_NS).text);
}

void kerf_trials_report(const GPtrArray *trials, int only, KerfProfile *profile)
{
	g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(KerfRunRow));
	unsigned pinned = 0;

	/* In two passes, so that the runs come before the results. */
	for (int is_collected = 0; is_collected < 2; is_collected++) {
		for (guint t = 0; t < trials->len; t++) {
			const KerfTrial *trial = trials->pdata[t];

			for (guint i = 0; i < trial->arms->len && is_collected == !!trial->collect;
			     i++) {
				const KerfArm *arm = kerf_trial_get_arm(trial, i);

				if (only >= 0 && (guint)only != i)
					continue;
				note_trust(trial, arm, profile);
				if (is_collected)
					add_results(profile, trial, arm,
						    only < 0 ? arm->version : NULL);
				else
					add_runs(rows, trial, arm, only < 0 ? arm->version : NULL);
			}
			pinned += is_collected && trial->is_pinned;
		}
		if (!is_collected)
			kerf_runs_add_table(profile, rows);
	}
	kerf_profile_set_summary(profile, "runs", kerf_uint(rows->len));
	kerf_profile_set_summary(profile, "pinned", kerf_bool(pinned == trials->len));
	if (kerf_process_count_interruptions())
		kerf_profile_add_note(profile,
				      "Kerf was interrupted, and this is what it had measured");
}

void kerf_trials_note_doubt(const GArray *comparisons, KerfProfile *profile)
{
	for (guint i = 0; i < comparisons->len; i++) {
		const KerfComparison *one = &g_array_index(comparisons, KerfComparison, i);

		if (one->verdict != KERF_VERDICT_INCONCLUSIVE || kerf_figure_is_minor(one->figure))
			continue;
		if (one->pairs < LEAST_USEFUL_PAIRS)
			kerf_profile_add_note(profile,
					      "no verdict is possible with fewer than %d pairs; "
					      "allow more with --runs or --budget",
					      LEAST_USEFUL_PAIRS);
		else
			kerf_profile_add_note(profile,
					      "what is inconclusive needs a larger --budget or "
					      "--threshold, or a quieter machine");
	}
}
