#include "extract/predict.h"

#include <inttypes.h>

#include "base/progress.h"
#include "codelet/report.h"
#include "codelet/store.h"
#include "target/run/process.h"

/* Beyond the least, a set's replays may take this part of the program's time. */
#define BUDGET_DIVISOR 100

typedef struct {
	KerfRegion *region;
	KerfStanding standing;
	char *path;
	KerfReplay replay;
} Representative;

static void representative_clear(gpointer data)
{
	g_free(((Representative *)data)->path);
	kerf_replay_clear(&((Representative *)data)->replay);
}

static GArray *list_representatives(const KerfPlan *plan, uint64_t chosen)
{
	GArray *all = g_array_new(FALSE, FALSE, sizeof(Representative));

	g_array_set_clear_func(all, representative_clear);
	for (; chosen; chosen &= chosen - 1) {
		guint index = __builtin_ctzll(chosen);
		KerfRegion *region = kerf_plan_get_region(plan, index);

		region->predicted_ns = 0;
		region->cost_ns = 0;
		for (guint i = 0; i < region->clusters->len; i++) {
			Representative one = {
				.region = region,
				.standing = { i + 1, kerf_clusters_weigh(region->clusters, i) },
				.path = kerf_plan_locate(plan, index, i),
			};
			bool was_missed = region->reason && !kerf_codelet_exists(one.path);

			if (one.standing.weight && was_missed)
				region->predicted_ns = NAN;
			if (one.standing.weight && !was_missed)
				g_array_append_val(all, one);
			else
				g_free(one.path);
		}
	}
	return all;
}

/* Codelets may be large, so only one is in memory at a time. */
static bool step(Representative *one, const KerfReplayOptions *options, const char *const *counters,
		 KerfProfile *profile, GError **error)
{
	g_autoptr(KerfCodelet) codelet = kerf_codelet_load(one->path, error);

	if (!codelet || (kerf_replay_is_due(options, &one->replay) &&
			 !kerf_replay_step(codelet, options, &one->replay, error)))
		return false;
	if (kerf_replay_is_due(options, &one->replay))
		return true;
	kerf_replays_add(profile, codelet, &one->replay, one->standing, counters);
	one->region->predicted_ns += one->standing.weight * one->replay.median_ns;
	one->region->cost_ns += kerf_replay_estimate_cost(codelet);
	if (one->replay.reason)
		kerf_region_set_reason(one->region, "call %" PRIu64 " is not verified: %s",
				       codelet->call, one->replay.reason);
	g_clear_pointer(&one->path, g_free);
	return true;
}

bool kerf_predict_regions(KerfPlan *plan, uint64_t chosen, const KerfReplayOptions *options,
			  const char *const *counters, KerfProfile *profile, GError **error)
{
	g_autoptr(GArray) all = list_representatives(plan, chosen);
	g_autoptr(KerfProgress) progress =
		kerf_progress_new("replaying", (uint64_t)all->len * KERF_REPLAY_PROCESSES);
	Representative *each = (Representative *)all->data;

	for (guint turn = 0; turn < all->len * KERF_REPLAY_PROCESSES; turn++) {
		Representative *one = &each[turn % all->len];

		if (one->path && !one->replay.processes && kerf_process_count_interruptions())
			one->region->predicted_ns = NAN;
		else if (one->path && !step(one, options, counters, profile, error))
			return false;
		kerf_progress_update(progress, turn);
	}
	kerf_table_sort(kerf_profile_get_table(profile, "replays"), "cluster", KERF_ASCENDING);
	kerf_table_sort(kerf_profile_get_table(profile, "replays"), "name", KERF_ASCENDING);
	for (; chosen; chosen &= chosen - 1) {
		KerfRegion *region = kerf_plan_get_region(plan, __builtin_ctzll(chosen));

		if (isnan(region->predicted_ns))
			continue;
		region->error_pct = kerf_replay_get_error_pct(region->predicted_ns,
							      (double)region->measured_ns);
		g_clear_pointer(&region->reason, g_free);
	}
	return true;
}

bool kerf_predict_selected(KerfPlan *plan, const KerfReplayOptions *options,
			   const char *const *counters, KerfProfile *profile, GError **error)
{
	uint64_t budget_ns = options->budget_ns ?: plan->program_ns / BUDGET_DIVISOR, count = 0,
		 chosen = 0;
	KerfReplayOptions each = *options;

	for (guint i = 0; i < plan->regions->len; i++) {
		const KerfRegion *region = kerf_plan_get_region(plan, i);

		chosen |= (uint64_t)(region->is_selected && region->clusters->len) << i;
		count += region->is_selected ? region->clusters->len : 0;
	}
	each.budget_ns = 1 + budget_ns / MAX(count, 1);
	return kerf_predict_regions(plan, chosen, &each, counters, profile, error);
}
