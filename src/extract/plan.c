#include "extract/plan.h"

#include "base/error.h"
#include "codelet/codelet.h"
#include "profile/cells.h"
#include "profile/file.h"

#define KIND "extract-plan"
#define NAME_BYTES 48

static const KerfColumn region_columns[] = {
	{ "site", KERF_STRING, .key = true },    { "name", .type = KERF_STRING },
	{ "module", .type = KERF_STRING },       { "standing", .type = KERF_INTEGER },
	{ "reason", .type = KERF_STRING },       { "coverage_pct", .type = KERF_NUMBER },
	{ "overlaps", .type = KERF_INTEGER },    { "calls", .type = KERF_INTEGER },
	{ "measured_ns", .type = KERF_INTEGER }, { "selected", .type = KERF_BOOLEAN },
};
static const KerfSchema region_schema = { "regions", KERF_COLUMNS(region_columns) };

/* A row for each member. */
static const KerfColumn member_columns[] = {
	{ "region", KERF_INTEGER, .key = true }, { "cluster", KERF_INTEGER, .key = true },
	{ "member", KERF_INTEGER, .key = true }, { "call", .type = KERF_INTEGER },
	{ "call_ns", .type = KERF_INTEGER },     { "is_current", .type = KERF_BOOLEAN },
	{ "calls", .type = KERF_INTEGER },       { "total_ns", .type = KERF_INTEGER },
	{ "low_ns", .type = KERF_INTEGER },      { "high_ns", .type = KERF_INTEGER },
	{ "is_captured", .type = KERF_BOOLEAN }, { "fits", .type = KERF_BOOLEAN },
};
static const KerfSchema member_schema = { "members", KERF_COLUMNS(member_columns) };

static void region_free(gpointer data)
{
	KerfRegion *region = data;

	g_free(region->name);
	g_free(region->module);
	g_free(region->site);
	g_free(region->reason);
	g_array_unref(region->clusters);
	g_free(region);
}

KerfPlan *kerf_plan_new(const char *dir)
{
	KerfPlan *plan = g_new0(KerfPlan, 1);

	plan->dir = g_strdup(dir);
	plan->regions = g_ptr_array_new_with_free_func(region_free);
	return plan;
}

void kerf_plan_free(KerfPlan *plan)
{
	if (!plan)
		return;
	g_free(plan->dir);
	g_free(plan->identity);
	json_object_put(plan->meta);
	g_ptr_array_unref(plan->regions);
	g_free(plan);
}

KerfRegion *kerf_plan_add_region(KerfPlan *plan, const char *name, const char *module,
				 const char *site)
{
	KerfRegion *region = g_new(KerfRegion, 1);

	*region = (KerfRegion){
		.name = g_strdup(name),
		.module = g_strdup(module),
		.site = g_strdup(site),
		.clusters = g_array_new(FALSE, FALSE, sizeof(KerfCluster)),
		.predicted_ns = NAN,
		.error_pct = NAN,
	};
	g_ptr_array_add(plan->regions, region);
	return region;
}

void kerf_region_set_reason(KerfRegion *region, const char *format, ...)
{
	va_list arguments;

	g_free(region->reason);
	va_start(arguments, format);
	region->reason = g_strdup_vprintf(format, arguments);
	va_end(arguments);
}

char *kerf_plan_locate(const KerfPlan *plan, guint region, guint cluster)
{
	g_autofree char *name = g_strndup(kerf_plan_get_region(plan, region)->name, NAME_BYTES);

	g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS, '_');
	return g_strdup_printf("%s/%s-%u-%u" KERF_CODELET_SUFFIX, plan->dir, name, region + 1,
			       cluster + 1);
}

static void add_members(KerfTable *table, guint region, guint index, const KerfCluster *cluster)
{
	for (unsigned i = 0; i < KERF_CLUSTER_MEMBERS && cluster->members[i].call; i++)
		kerf_table_add(table, kerf_uint(region), kerf_uint(index), kerf_uint(i),
			       kerf_uint(cluster->members[i].call),
			       kerf_uint(cluster->members[i].ns), kerf_bool(i == cluster->member),
			       kerf_uint(cluster->calls), kerf_uint(cluster->total_ns),
			       kerf_uint(cluster->low_ns), kerf_uint(cluster->high_ns),
			       kerf_bool(cluster->is_captured), kerf_bool(cluster->fits));
}

bool kerf_plan_save(const KerfPlan *plan, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new(KIND);
	g_autofree char *path = g_build_filename(plan->dir, KERF_PLAN_FILE, NULL);
	KerfTable *regions = kerf_profile_add_table(profile, &region_schema);
	KerfTable *members = kerf_profile_add_table(profile, &member_schema);

	kerf_profile_set_meta(profile, "run", json_object_get(plan->meta));
	kerf_profile_set_summary(profile, "identity", kerf_string(plan->identity));
	kerf_profile_set_summary(profile, "is_traced", kerf_bool(plan->is_traced));
	kerf_profile_set_summary(profile, "is_finished", kerf_bool(plan->is_finished));
	kerf_profile_set_summary(profile, "program_ns", kerf_uint(plan->program_ns));
	for (guint i = 0; i < plan->regions->len; i++) {
		const KerfRegion *region = kerf_plan_get_region(plan, i);

		kerf_table_add(regions, kerf_string(region->site), kerf_string(region->name),
			       kerf_string(region->module), kerf_uint(region->standing),
			       kerf_string(region->reason), kerf_real(region->coverage_pct),
			       kerf_uint(region->overlaps), kerf_uint(region->calls),
			       kerf_uint(region->measured_ns), kerf_bool(region->is_selected));
		for (guint k = 0; k < region->clusters->len; k++)
			add_members(members, i, k, kerf_region_get_cluster(region, k));
	}
	return kerf_profile_save(profile, path, error);
}

/* 0 unless it is a count or a truth. */
static uint64_t to_count(KerfValue value)
{
	return value.kind == KERF_VALUE_UINT || value.kind == KERF_VALUE_BOOL ? value.uint : 0;
}

static uint64_t get_count(const KerfTable *table, size_t row, const char *column)
{
	return to_count(kerf_cells_get(table, row, column));
}

static void take_region(KerfPlan *plan, const KerfTable *table, size_t row)
{
	KerfRegion *region = kerf_plan_add_region(plan, kerf_cells_get_text(table, row, "name"),
						  kerf_cells_get_text(table, row, "module"),
						  kerf_cells_get_text(table, row, "site"));

	if (*kerf_cells_get_text(table, row, "reason"))
		region->reason = g_strdup(kerf_cells_get_text(table, row, "reason"));
	region->standing = MIN(get_count(table, row, "standing"), KERF_REGION_IN_RESERVE);
	region->coverage_pct =
		fmin(fmax(kerf_cells_get_number(table, row, "coverage_pct"), 0), 100);
	region->overlaps = get_count(table, row, "overlaps");
	region->calls = get_count(table, row, "calls");
	region->measured_ns = get_count(table, row, "measured_ns");
	region->is_selected = get_count(table, row, "selected");
}

static bool take_member(KerfPlan *plan, const KerfTable *table, size_t row)
{
	uint64_t number = get_count(table, row, "region"), member = get_count(table, row, "member");
	KerfRegion *region =
		number < plan->regions->len ? kerf_plan_get_region(plan, number) : NULL;
	KerfCluster *cluster;

	if (region && !member)
		g_array_append_val(region->clusters,
				   ((KerfCluster){
					   .calls = get_count(table, row, "calls"),
					   .total_ns = get_count(table, row, "total_ns"),
					   .low_ns = get_count(table, row, "low_ns"),
					   .high_ns = get_count(table, row, "high_ns"),
					   .is_captured = get_count(table, row, "is_captured"),
					   .fits = get_count(table, row, "fits"),
				   }));
	if (!region || member >= KERF_CLUSTER_MEMBERS ||
	    region->clusters->len > KERF_MAX_CLUSTERS ||
	    get_count(table, row, "cluster") + 1 != region->clusters->len || !region->clusters->len)
		return false;
	cluster = kerf_region_get_cluster(region, region->clusters->len - 1);
	cluster->members[member] =
		(KerfMember){ get_count(table, row, "call"), get_count(table, row, "call_ns") };
	if (get_count(table, row, "is_current"))
		cluster->member = member;
	return cluster->members[member].call && cluster->members[member].ns;
}

KerfPlan *kerf_plan_load(const char *dir, GError **error)
{
	g_autofree char *path = g_build_filename(dir, KERF_PLAN_FILE, NULL);
	g_autoptr(KerfProfile) profile = kerf_profile_load(path, error);
	g_autoptr(KerfPlan) plan = kerf_plan_new(dir);
	const KerfTable *regions, *members;
	KerfValue identity;
	bool is_sound;

	if (!profile)
		return NULL;
	regions = kerf_profile_get_table(profile, region_schema.name);
	members = kerf_profile_get_table(profile, member_schema.name);
	identity = kerf_profile_get_summary(profile, "identity");
	is_sound = g_str_equal(profile->kind, KIND) && identity.kind == KERF_VALUE_STRING &&
		   kerf_cells_count_rows(regions) <= KERF_MAX_REGIONS;
	for (size_t row = 0; is_sound && row < kerf_cells_count_rows(regions); row++)
		take_region(plan, regions, row);
	for (size_t row = 0; is_sound && row < kerf_cells_count_rows(members); row++)
		is_sound = take_member(plan, members, row);
	if (!is_sound) {
		(void)kerf_fail(error,
				"%s is not the plan of an extraction, or is damaged" KERF_FIX
				"run kerf extract again, with another -o",
				path);
		return NULL;
	}
	plan->identity = g_strdup(identity.string);
	plan->meta = json_object_get(json_object_object_get(profile->meta, "run"));
	plan->is_traced = to_count(kerf_profile_get_summary(profile, "is_traced"));
	plan->is_finished = to_count(kerf_profile_get_summary(profile, "is_finished"));
	plan->program_ns = to_count(kerf_profile_get_summary(profile, "program_ns"));
	return g_steal_pointer(&plan);
}
