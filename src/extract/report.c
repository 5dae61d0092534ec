#include "extract/report.h"

#include "base/text.h"
#include "base/units.h"
#include "codelet/report.h"
#include "extract/extract.h"
#include "extract/select.h"

static const KerfColumn region_columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "region" },
	{ "module", KERF_STRING, .key = true, .show = KERF_SHOW_NEVER, .role = KERF_AS_MODULE },
	{ "site", KERF_STRING, .show = KERF_SHOW_NEVER },
	{ "coverage_pct", KERF_NUMBER, "%", .show = KERF_SHOW_NORMAL },
	{ "calls", KERF_INTEGER, .show = KERF_SHOW_NORMAL },
	{ "representatives", KERF_INTEGER, .heading = "codelets" },
	{ "measured_ns", KERF_INTEGER, "ns", .show = KERF_SHOW_NORMAL },
	{ "predicted_ns", KERF_INTEGER, "ns", KERF_LOWER, .show = KERF_SHOW_NORMAL },
	{ "error_pct", KERF_NUMBER, "%", .show = KERF_SHOW_NORMAL },
	{ "matched", KERF_BOOLEAN, .show = KERF_SHOW_NORMAL },
	{ "selected", KERF_BOOLEAN, .show = KERF_SHOW_NORMAL },
	{ "cost_ns", KERF_INTEGER, "ns", .show = KERF_SHOW_NEVER },
	{ "reason", KERF_STRING, .show = KERF_SHOW_NEVER },
};
static const KerfSchema region_schema = { "regions", KERF_COLUMNS(region_columns) };

static const KerfColumn coverage_columns[] = {
	{ "max_error_pct", KERF_NUMBER, "%", .key = true, .heading = "error up to" },
	{ "coverage_pct", KERF_NUMBER, "%", KERF_HIGHER, .show = KERF_SHOW_NORMAL },
	{ "regions", KERF_INTEGER, .show = KERF_SHOW_NORMAL },
};
static const KerfSchema coverage_schema = { "coverage", KERF_COLUMNS(coverage_columns),
					    .view = KERF_VIEW_CURVE,
					    .title = "The most that can be covered" };

static const KerfColumn cluster_columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "region" },
	{ "module", KERF_STRING, .key = true, .show = KERF_SHOW_NEVER, .role = KERF_AS_MODULE },
	{ "cluster", KERF_INTEGER, .key = true },
	{ "calls", KERF_INTEGER, .show = KERF_SHOW_BAR, .additive = true },
	{ "min_ns", KERF_INTEGER, "ns", .show = KERF_SHOW_NORMAL },
	{ "max_ns", KERF_INTEGER, "ns", .show = KERF_SHOW_NORMAL },
	{ "total_ns", KERF_INTEGER, "ns", .additive = true },
};
static const KerfSchema cluster_schema = { "call_clusters", KERF_COLUMNS(cluster_columns),
					   .title = "Calls by cluster", .on_request = true,
					   .compare = KERF_COMPARE_NEVER };

static const KerfColumn passed_columns[] = {
	{ "name", KERF_STRING, .key = true, .heading = "function" },
	{ "module", KERF_STRING, .key = true, .show = KERF_SHOW_NEVER, .role = KERF_AS_MODULE },
	{ "coverage_pct", KERF_NUMBER, "%", .show = KERF_SHOW_NORMAL },
	{ "reason", KERF_STRING, .show = KERF_SHOW_NORMAL },
};
static const KerfSchema passed_schema = { "passed_over", KERF_COLUMNS(passed_columns),
					  .title = "Hot functions that are no regions",
					  .on_request = true, .compare = KERF_COMPARE_NEVER };

KerfProfile *kerf_regions_new_profile(void)
{
	KerfProfile *profile = kerf_profile_new("extract");

	kerf_profile_add_table(profile, &region_schema);
	kerf_profile_add_table(profile, &coverage_schema);
	kerf_profile_add_table(profile, &cluster_schema);
	kerf_profile_add_table(profile, &passed_schema);
	kerf_table_set_on_request(kerf_replays_add_table(profile), true);
	return profile;
}

static void add_region(KerfTable *table, const KerfRegion *region, double max_error_pct)
{
	g_autofree char *far =
		g_strdup_printf("its replays predict %s, and it took %s",
				kerf_format_duration(region->predicted_ns).text,
				kerf_format_duration((double)region->measured_ns).text);
	bool is_matched = region->error_pct <= max_error_pct;
	unsigned representatives = 0;

	for (guint i = 0; i < region->clusters->len; i++)
		representatives += kerf_clusters_weigh(region->clusters, i) > 0;
	kerf_table_add(
		table, kerf_string(region->name), kerf_string(region->module),
		kerf_string(region->site), kerf_real(region->coverage_pct),
		kerf_uint(region->calls), kerf_uint(representatives),
		kerf_if(region->measured_ns, kerf_uint(region->measured_ns)),
		kerf_rounded(region->predicted_ns), kerf_real(region->error_pct),
		kerf_bool(is_matched), kerf_bool(region->is_selected),
		kerf_if(!isnan(region->predicted_ns), kerf_uint(region->cost_ns)),
		kerf_string(region->reason
				    ?: (is_matched || isnan(region->predicted_ns) ? NULL : far)));
}

static void add_clusters(KerfTable *table, const KerfRegion *region)
{
	for (guint i = 0; i < region->clusters->len; i++) {
		const KerfCluster *cluster = kerf_region_get_cluster(region, i);

		kerf_table_add(table, kerf_string(region->name), kerf_string(region->module),
			       kerf_uint(i + 1), kerf_uint(cluster->calls),
			       kerf_uint(cluster->low_ns), kerf_uint(cluster->high_ns),
			       kerf_uint(cluster->total_ns));
	}
}

typedef struct {
	unsigned count;
	double coverage_pct, predicted_ns;
} Total;

/* What the selected regions leave out is taken to change as they do. */
static Total sum_up(const KerfPlan *plan, uint64_t cost_ns, KerfProfile *profile)
{
	double measured_ns = 0, predicted_ns = 0;
	Total total = { 0 };

	for (guint i = 0; i < plan->regions->len; i++) {
		const KerfRegion *region = kerf_plan_get_region(plan, i);

		if (!region->is_selected)
			continue;
		total.count++;
		total.coverage_pct = fmin(total.coverage_pct + region->coverage_pct, 100);
		measured_ns += (double)region->measured_ns;
		predicted_ns += region->predicted_ns;
	}
	total.predicted_ns = (double)plan->program_ns * predicted_ns / measured_ns;
	kerf_profile_set_summary(profile, "coverage_pct", kerf_real(total.coverage_pct));
	kerf_profile_set_summary(profile, "program_ns", kerf_uint(plan->program_ns));
	kerf_profile_set_summary(profile, "predicted_ns", kerf_rounded(total.predicted_ns));
	kerf_profile_set_summary(
		profile, "error_pct",
		kerf_if(total.count, kerf_real(kerf_replay_get_error_pct(
					     total.predicted_ns, (double)plan->program_ns))));
	kerf_profile_set_summary(profile, "cost_ns", kerf_if(total.count, kerf_uint(cost_ns)));
	kerf_profile_set_summary(
		profile, "cheaper_ratio",
		kerf_if(total.count, kerf_real((double)plan->program_ns / (double)cost_ns)));
	return total;
}

static void add_coverages(const KerfPlan *plan, KerfTable *table)
{
	static const double tolerances_pct[] = { 2, 5, 10, 15, 20, 30, 50 };

	for (size_t i = 0; i < G_N_ELEMENTS(tolerances_pct); i++) {
		uint64_t chosen = kerf_select_most_coverage(plan, tolerances_pct[i]);

		kerf_table_add(table, kerf_real(tolerances_pct[i]),
			       kerf_real(fmin(kerf_select_sum_coverage(plan, chosen), 100)),
			       kerf_uint(__builtin_popcountll(chosen)));
	}
}

void kerf_regions_report_all(const KerfPlan *plan, double max_error_pct, uint64_t cost_ns,
			     KerfProfile *profile)
{
	KerfTable *regions = kerf_profile_get_table(profile, region_schema.name);
	KerfTable *passed = kerf_profile_get_table(profile, passed_schema.name);
	g_autofree char *dir = kerf_text_quote(plan->dir);
	Total total = sum_up(plan, cost_ns, profile);

	for (guint i = 0; i < plan->regions->len; i++) {
		const KerfRegion *region = kerf_plan_get_region(plan, i);

		if (region->standing)
			kerf_table_add(passed, kerf_string(region->name),
				       kerf_string(region->module), kerf_real(region->coverage_pct),
				       kerf_string(region->reason));
		else
			add_region(regions, region, max_error_pct);
		if (!region->standing)
			add_clusters(kerf_profile_get_table(profile, cluster_schema.name), region);
	}
	kerf_table_sort(regions, "coverage_pct", KERF_DESCENDING);
	add_coverages(plan, kerf_profile_get_table(profile, coverage_schema.name));
	kerf_table_set_on_request(passed, kerf_table_count_rows(regions));
	if (!total.count) {
		kerf_profile_set_headline(
			profile, "no region's replays come within %s%% of its time in the program",
			kerf_format_short(max_error_pct).text);
		return;
	}
	kerf_profile_set_headline(profile, "%u %s %.0f%% of the run, and %s in %s instead of %s",
				  total.count, total.count == 1 ? "region covers" : "regions cover",
				  total.coverage_pct, total.count == 1 ? "replays" : "replay",
				  kerf_format_duration((double)cost_ns).text,
				  kerf_format_duration((double)plan->program_ns).text);
	kerf_profile_set_subtitle(
		profile, "%s times cheaper; the replays predict %s for the whole program",
		kerf_format_number((double)plan->program_ns / (double)cost_ns).text,
		kerf_format_duration(total.predicted_ns).text);
	kerf_profile_set_next(profile, "kerf replay %s   (here, or on another machine)", dir);
}

void kerf_regions_report_selected(const KerfPlan *plan, uint64_t cost_ns, KerfProfile *profile)
{
	KerfTable *regions = kerf_profile_add_table(profile, &region_schema);
	Total total = sum_up(plan, cost_ns, profile);

	for (guint i = 0; i < plan->regions->len; i++)
		if (kerf_plan_get_region(plan, i)->is_selected)
			add_region(regions, kerf_plan_get_region(plan, i), KERF_MATCH_ERROR_PCT);
	if (isnan(total.predicted_ns))
		return;
	kerf_table_set_on_request(kerf_profile_get_table(profile, "replays"), true);
	kerf_profile_set_headline(
		profile, "the program would take %s here; it took %s when it was extracted",
		kerf_format_duration(total.predicted_ns).text,
		kerf_format_duration((double)plan->program_ns).text);
	kerf_profile_set_subtitle(profile, "from %.0f%% of its time, replayed and verified in %s",
				  total.coverage_pct, kerf_format_duration((double)cost_ns).text);
}
