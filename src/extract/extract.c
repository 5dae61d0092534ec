#include "extract/extract.h"

#include <unistd.h>

#include "base/error.h"
#include "base/time.h"
#include "codelet/report.h"
#include "extract/calls.h"
#include "extract/candidates.h"
#include "extract/folder.h"
#include "extract/predict.h"
#include "extract/report.h"
#include "extract/runs.h"
#include "extract/select.h"
#include "profile/file.h"

/* So little coverage is not worth a dearer set. */
#define COVERAGE_SLACK_PCT 1.0

static bool trace_once(KerfRuns *runs, bool *is_sound, GError **error)
{
	g_autoptr(GPtrArray) sites = g_ptr_array_new_null_terminated(0, NULL, TRUE);
	g_autoptr(KerfRecording) trace = NULL;
	KerfPlan *plan = runs->plan;
	bool is_read;

	for (guint i = 0; i < plan->regions->len; i++)
		if (!kerf_plan_get_region(plan, i)->standing)
			g_ptr_array_add(sites, kerf_plan_get_region(plan, i)->site);
	*is_sound = !sites->len;
	if (*is_sound)
		return true;
	trace = kerf_runs_record(runs, KERF_TRACE_NAME, (const char *const *)sites->pdata, error);
	is_read = trace && kerf_calls_read(trace, runs->options->regions, plan, is_sound, error);
	kerf_folder_discard_recording(plan, KERF_TRACE_NAME);
	return is_read;
}

static bool find_regions(KerfRuns *runs, GError **error)
{
	g_autoptr(KerfRecording) samples =
		runs->options->samples ? kerf_recording_open(runs->options->samples, error)
				       : kerf_runs_record(runs, KERF_SAMPLES_NAME, NULL, error);
	g_autoptr(GArray) sightings =
		samples ? kerf_candidates_find(samples, runs->options, runs->plan, error) : NULL;
	KerfPlan *plan = runs->plan;

	if (!sightings)
		return false;
	if (!plan->regions->len)
		return kerf_fail(error,
				 "%s has no hot function" KERF_CAUSE
				 "its run gave too few samples" KERF_FIX
				 "give it more work, or name a function with --region",
				 runs->options->command[0]);
	plan->program_ns = samples->manifest->wall_ns;
	for (bool is_sound = false; !is_sound;)
		if (!trace_once(runs, &is_sound, error))
			return false;
	if (!runs->options->regions)
		kerf_calls_set_containers_aside(plan, sightings);
	for (guint i = 0; runs->options->regions && i < plan->regions->len; i++) {
		KerfRegion *region = kerf_plan_get_region(plan, i);

		/* It has its reason, and stays in the table that the user asked for. */
		if (region->standing)
			g_array_set_size(region->clusters, 0);
		region->standing = KERF_REGION_KEPT;
	}
	plan->is_traced = true;
	return kerf_plan_save(plan, error);
}

static void select_regions(KerfPlan *plan, const KerfExtractOptions *options)
{
	uint64_t chosen = kerf_select_most_coverage(plan, options->max_error_pct);
	double most_pct = kerf_select_sum_coverage(plan, chosen);
	double least_pct = most_pct * (1 - COVERAGE_SLACK_PCT / 100);

	if (chosen)
		chosen = kerf_select_least_cost(
			plan, options->max_error_pct,
			options->selects_by_cost ? fmin(options->least_coverage_pct, least_pct)
						 : least_pct);
	for (guint i = 0; i < plan->regions->len; i++)
		kerf_plan_get_region(plan, i)->is_selected = chosen >> i & 1;
}

static bool match_regions(KerfRuns *runs, KerfProfile *profile, GError **error)
{
	KerfReplayOptions options = { .warmup = KERF_WARMUP_AUTO };
	KerfPlan *plan = runs->plan;
	uint64_t replayed = 0;

	do {
		uint64_t chosen = 0;

		for (guint i = 0; i < plan->regions->len; i++)
			chosen |= (uint64_t)(!kerf_plan_get_region(plan, i)->standing &&
					     kerf_plan_get_region(plan, i)->clusters->len)
				  << i;
		if (!kerf_runs_capture(runs, error) ||
		    !kerf_predict_regions(plan, chosen & ~replayed, &options, NULL, profile,
					  error) ||
		    !kerf_runs_may_go_on(runs, error))
			return false;
		replayed = chosen;
		select_regions(plan, runs->options);
	} while (kerf_calls_call_up_reserve(plan));
	return true;
}

static bool replay_saved(const char *dir, const KerfReplayOptions *options,
			 const char *const *counters, KerfProfile *profile, uint64_t *cost_ns,
			 GError **error)
{
	uint64_t began = kerf_monotonic_ns();
	g_autoptr(KerfPlan) plan = kerf_plan_load(dir, error);

	if (!plan)
		return false;
	if (!plan->is_finished)
		return kerf_fail(error,
				 "the extraction in %s is not finished" KERF_FIX
				 "run the same kerf extract again to resume it",
				 dir);
	if (!kerf_predict_selected(plan, options, counters, profile, error))
		return false;
	*cost_ns = kerf_monotonic_ns() - began;
	kerf_replays_conclude(profile);
	kerf_regions_report_selected(plan, *cost_ns, profile);
	return true;
}

bool kerf_extract_replay(const char *dir, const KerfReplayOptions *options,
			 const char *const *counters, KerfProfile *profile, GError **error)
{
	uint64_t cost_ns;

	return replay_saved(dir, options, counters, profile, &cost_ns, error) &&
	       (kerf_profile_get_summary(profile, "codelets").uint ||
		kerf_fail(error,
			  "the extraction in %s has selected no region" KERF_FIX
			  "extract again with a larger --max-error, or replay its codelets by name",
			  dir));
}

static bool conclude(KerfRuns *runs, KerfProfile *profile, GError **error)
{
	g_autoptr(KerfProfile) trial = kerf_replays_new_profile("replay", NULL);
	g_autofree char *path = g_build_filename(runs->plan->dir, KERF_RESULT_NAME, NULL);
	uint64_t cost_ns;

	runs->plan->is_finished = true;
	if (!kerf_plan_save(runs->plan, error) ||
	    !replay_saved(runs->plan->dir, &(KerfReplayOptions){ .warmup = KERF_WARMUP_AUTO }, NULL,
			  trial, &cost_ns, error))
		return false;
	kerf_regions_report_all(runs->plan, runs->options->max_error_pct, cost_ns, profile);
	kerf_profile_set_summary(profile, "runs", kerf_uint(runs->count));
	if (json_object_is_type(runs->plan->meta, json_type_object)) {
		json_object_object_foreach(runs->plan->meta, name, value)
			kerf_profile_set_meta(profile, name, json_object_get(value));
	}
	return kerf_profile_save(profile, path, error);
}

static bool capture_only(KerfRuns *runs, GError **error)
{
	KerfPlan *plan = runs->plan;

	if (!kerf_runs_capture(runs, error))
		return false;
	for (guint i = 0; i < plan->regions->len; i++)
		kerf_plan_get_region(plan, i)->is_selected = !kerf_plan_get_region(plan, i)->reason;
	plan->is_finished = true;
	return kerf_plan_save(plan, error);
}

static bool extract(const KerfExtractOptions *options, KerfProfile *profile, int *lock,
		    GError **error)
{
	g_autoptr(KerfPlan) plan = kerf_folder_claim(options, lock, error);
	g_auto(KerfRuns) runs = { 0 };

	if (!plan)
		return false;
	kerf_runs_init(&runs, options, plan);
	if (plan->is_traced)
		kerf_profile_add_note(profile, "this resumed an extraction that was interrupted");
	if (!plan->is_traced && !find_regions(&runs, error))
		return false;
	if (options->only_captures)
		return capture_only(&runs, error);
	return match_regions(&runs, profile, error) && conclude(&runs, profile, error);
}

KerfProfile *kerf_extract(const KerfExtractOptions *options, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_regions_new_profile();
	int lock = -1;
	bool is_done;

	kerf_process_catch_interruptions();
	is_done = kerf_runs_check(options, error) && extract(options, profile, &lock, error);
	close(lock);
	return is_done ? g_steal_pointer(&profile) : NULL;
}
