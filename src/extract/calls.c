#include "extract/calls.h"

#include <inttypes.h>

#include "base/hash.h"
#include "base/time.h"
#include "base/units.h"
#include "extract/candidates.h"
#include "timeline/calls.h"

#define SHORT_CALL_NS 1000
#define LEAST_COVERAGE_PCT 0.5
#define TRACED_CALL_NS 30
#define TOLERATED_OVERHEAD 0.02

/* A call is long if it takes this much, and this share of the run. */
#define LONG_CALL_NS (20 * KERF_NS_PER_MS)
#define LONG_CALL_SHARE 0.005
/* No call of this share of the run is a codelet worth having, if there is any other. */
#define WHOLE_SHARE 0.2
#define COVERED_SHARE 0.85
#define LEFT_SHARE 0.7

/* Of one region on one thread. */
typedef struct {
	uint64_t ended, before_nest;
} Count;

typedef struct {
	KerfPlan *plan;
	KerfTimeline *timeline;
	GHashTable *threads;
	Count *counts; /* of the thread at hand, by region */
	KerfCallTimes *times[KERF_MAX_REGIONS];
	uint64_t entries[KERF_MAX_REGIONS];
} Reading;

/* Calls come as they end, so the outermost of a recursion is numbered by what ended before it all.
 */
static void add_calls(const KerfCall *calls, size_t count, void *data)
{
	Reading *reading = data;

	for (const KerfCall *call = calls; call < calls + count && reading->counts; call++) {
		guint index = call->function - 1;
		Count *seen = &reading->counts[index];

		if (index >= reading->plan->regions->len || call->how == KERF_CALL_RESUMED)
			continue;
		seen->ended++;
		reading->entries[index]++;
		if (call->is_recursive)
			continue;
		if (call->how == KERF_CALL_RETURNED)
			kerf_call_times_add(reading->times[index], seen->before_nest + 1,
					    call->duration_ns);
		seen->before_nest = seen->ended;
	}
}

static bool feed(const KerfPacket *packet, void *data)
{
	Reading *reading = data;
	gpointer thread = kerf_hash_pair(packet->pid, packet->tid);
	bool is_sound;

	if (!g_hash_table_contains(reading->threads, thread))
		g_hash_table_insert(reading->threads, thread, g_new0(Count, KERF_MAX_REGIONS + 1));
	reading->counts = g_hash_table_lookup(reading->threads, thread);
	is_sound = kerf_timeline_feed(reading->timeline, packet, &(KerfEventCounts){ 0 });
	kerf_timeline_flush(reading->timeline);
	return is_sound;
}

/* A region's index and 1; or past them all, for a hook of none. */
static uint32_t number_hook(const KerfPlan *plan, const KerfSymbols *symbols, uint32_t hook)
{
	uint32_t location = g_array_index(symbols->hooks, KerfStoredHook, hook).location, count;
	const KerfStoredFrame *frames = kerf_symbols_get_frames(symbols, location, &count);
	uint32_t module =
		g_array_index(symbols->functions, KerfStoredFunction, frames[count - 1].function)
			.module;
	g_autofree char *site = g_strdup_printf(
		"%s+0x%" PRIx64,
		g_array_index(symbols->modules, KerfStoredModule, module).name ?: "",
		g_array_index(symbols->locations, KerfStoredLocation, location).address);
	guint index = 0;

	while (index < plan->regions->len &&
	       !g_str_equal(kerf_plan_get_region(plan, index)->site, site))
		index++;
	return index + 1;
}

static void sum_up(KerfRegion *region, const KerfCallTimes *times, uint64_t entries,
		   uint64_t work_ns)
{
	g_array_unref(region->clusters);
	region->clusters = kerf_call_times_cluster(times);
	region->calls = entries;
	region->measured_ns = 0;
	for (guint i = 0; i < region->clusters->len; i++)
		region->measured_ns += kerf_region_get_cluster(region, i)->total_ns;
	if (region->measured_ns)
		region->coverage_pct =
			fmin(100.0 * (double)region->measured_ns / (double)work_ns, 100);
}

static void pass_over_short(KerfRegion *region)
{
	region->standing = KERF_REGION_PASSED_OVER;
	kerf_region_set_reason(
		region, "its calls are too short to time, at %s each",
		kerf_format_duration((double)region->measured_ns / (double)region->calls).text);
}

static void pass_over_idle(KerfRegion *region, bool keeps_short)
{
	if (region->standing ||
	    (region->measured_ns && (keeps_short || region->coverage_pct >= LEAST_COVERAGE_PCT)))
		return;
	region->standing = KERF_REGION_PASSED_OVER;
	if (region->measured_ns)
		kerf_region_set_reason(region, "the calls of it that return take next to no time");
	else
		kerf_region_set_reason(region, region->calls ? "no call of it returns"
							     : "it is not called");
}

/* Returns whether the trace can stand. */
static bool judge(KerfPlan *plan, const KerfManifest *manifest, bool keeps_short)
{
	KerfRegion *busiest = NULL;
	uint64_t needless_calls = 0;

	for (guint i = 0; i < plan->regions->len; i++) {
		KerfRegion *region = kerf_plan_get_region(plan, i);

		if (region->standing)
			continue;
		if (!keeps_short && region->measured_ns &&
		    region->measured_ns / region->calls < SHORT_CALL_NS) {
			pass_over_short(region);
			needless_calls += region->calls;
		} else if (!busiest || region->calls > busiest->calls) {
			busiest = region;
		}
	}
	if (manifest->aged_events && !needless_calls && busiest) {
		busiest->standing = KERF_REGION_PASSED_OVER;
		kerf_region_set_reason(busiest, "it has too many calls to trace");
	}
	return !manifest->aged_events && (double)(needless_calls * TRACED_CALL_NS) <
						 TOLERATED_OVERHEAD * (double)manifest->wall_ns;
}

bool kerf_calls_read(const KerfRecording *trace, bool keeps_short, KerfPlan *plan, bool *is_sound,
		     GError **error)
{
	const KerfManifest *manifest = trace->manifest;
	g_autofree uint32_t *functions = g_new0(uint32_t, trace->symbols->hooks->len + 1);
	g_autoptr(GHashTable) threads = kerf_hash_table_new(g_free);
	Reading reading = { .plan = plan, .threads = threads };
	bool is_read;

	for (uint32_t hook = 1; hook < trace->symbols->hooks->len; hook++)
		functions[hook] = number_hook(plan, trace->symbols, hook);
	for (guint i = 0; i < plan->regions->len; i++)
		reading.times[i] = kerf_call_times_new();
	reading.timeline =
		kerf_timeline_new(trace, (KerfTimelineOptions){
						 .functions = functions,
						 .function_count = plan->regions->len + 2,
						 .until_ns = UINT64_MAX,
						 .visit_calls = add_calls,
						 .call_data = &reading,
					 });
	is_read = kerf_recording_read(trace, feed, &reading, NULL, error);
	kerf_timeline_finish(reading.timeline);
	plan->program_ns = manifest->wall_ns - manifest->delay_ns;
	for (guint i = 0; i < plan->regions->len; i++) {
		if (!kerf_plan_get_region(plan, i)->standing)
			sum_up(kerf_plan_get_region(plan, i), reading.times[i], reading.entries[i],
			       MAX(plan->program_ns, manifest->user_ns + manifest->system_ns));
		kerf_call_times_free(reading.times[i]);
	}
	*is_sound = judge(plan, manifest, keeps_short);
	for (guint i = 0; *is_sound && i < plan->regions->len; i++)
		pass_over_idle(kerf_plan_get_region(plan, i), keeps_short);
	return is_read;
}

/* The time of a call of its slowest kind. */
static double get_longest_ns(const KerfRegion *region)
{
	return region->clusters->len
		       ? (double)kerf_region_get_cluster(region, region->clusters->len - 1)
				 ->members[0]
				 .ns
		       : 0;
}

void kerf_calls_set_containers_aside(KerfPlan *plan, const GArray *sightings)
{
	uint64_t all[KERF_MAX_REGIONS] = { 0 }, covered[KERF_MAX_REGIONS] = { 0 }, kept = 0;

	for (guint i = 0; i < plan->regions->len; i++)
		kept |= (uint64_t)!kerf_plan_get_region(plan, i)->standing << i;
	for (guint i = 0; i < sightings->len; i++) {
		const KerfSighting *sighting = &g_array_index(sightings, KerfSighting, i);

		all[sighting->region] += sighting->samples;
		covered[sighting->region] += sighting->inside & kept ? sighting->samples : 0;
	}
	for (guint i = 0; i < plan->regions->len; i++) {
		KerfRegion *region = kerf_plan_get_region(plan, i);
		double share = get_longest_ns(region) / (double)plan->program_ns;
		bool is_whole = share > WHOLE_SHARE;

		if (region->standing ||
		    !(is_whole ||
		      (share > LONG_CALL_SHARE && get_longest_ns(region) > LONG_CALL_NS)) ||
		    (double)covered[i] <= (is_whole ? 0.5 : COVERED_SHARE) * (double)all[i])
			continue;
		region->standing = is_whole ? KERF_REGION_PASSED_OVER : KERF_REGION_IN_RESERVE;
		kerf_region_set_reason(region, "the regions inside it are cheaper to replay");
	}
}

bool kerf_calls_call_up_reserve(KerfPlan *plan)
{
	KerfRegion *best = NULL;

	for (guint i = 0; i < plan->regions->len; i++) {
		KerfRegion *region = kerf_plan_get_region(plan, i);
		double covered_pct = 0;

		for (guint k = 0; k < plan->regions->len; k++)
			if (region->overlaps >> k & 1 && kerf_plan_get_region(plan, k)->is_selected)
				covered_pct += kerf_plan_get_region(plan, k)->coverage_pct;
		if (region->standing == KERF_REGION_IN_RESERVE &&
		    covered_pct < LEFT_SHARE * region->coverage_pct &&
		    (!best || get_longest_ns(region) < get_longest_ns(best)))
			best = region;
	}
	if (best) {
		best->standing = KERF_REGION_KEPT;
		g_clear_pointer(&best->reason, g_free);
	}
	return best;
}
