/* An extraction's regions, for tuning. */
#include "base/error.h"
#include "extract/extract.h"
#include "extract/plan.h"

static GPtrArray *new_groups(void)
{
	return g_ptr_array_new_with_free_func((GDestroyNotify)kerf_codelet_group_free);
}

static void add_group(const KerfPlan *plan, guint index, GPtrArray *groups)
{
	const KerfRegion *region = kerf_plan_get_region(plan, index);
	KerfCodeletGroup *group = kerf_codelet_group_new(region->coverage_pct);

	for (guint k = 0; k < region->clusters->len; k++) {
		g_autofree char *path = kerf_plan_locate(plan, index, k);
		double weight = kerf_clusters_weigh(region->clusters, k);

		if (weight > 0)
			kerf_codelet_group_add(group, path, weight);
	}
	if (group->paths->len)
		g_ptr_array_add(groups, group);
	else
		kerf_codelet_group_free(group);
}

GPtrArray *kerf_extract_find_group(const char *dir, const char *name, GError **error)
{
	g_autoptr(GPtrArray) groups = new_groups();
	g_autoptr(KerfPlan) plan = kerf_plan_load(dir, error);
	const char *reason = NULL;

	for (guint i = 0; plan && i < plan->regions->len && !groups->len && !reason; i++) {
		if (!g_str_equal(kerf_plan_get_region(plan, i)->name, name))
			continue;
		reason = kerf_plan_get_region(plan, i)->reason;
		if (!reason)
			add_group(plan, i, groups);
	}
	if (plan && !groups->len)
		(void)kerf_fail(error,
				"%s has no codelets of %s" KERF_CAUSE "%s" KERF_FIX
				"capture a function inside it",
				dir, name, reason ?: "no call of it was captured");
	return groups->len ? g_steal_pointer(&groups) : NULL;
}

GPtrArray *kerf_extract_list_groups(const char *dir, GError **error)
{
	g_autoptr(GPtrArray) groups = new_groups();
	g_autoptr(KerfPlan) plan = kerf_plan_load(dir, error);

	for (guint i = 0; plan && i < plan->regions->len; i++)
		if (kerf_plan_get_region(plan, i)->is_selected)
			add_group(plan, i, groups);
	if (plan && !groups->len)
		(void)kerf_fail(error,
				"the extraction in %s has selected no region" KERF_FIX
				"finish it, give it a larger --max-error, or name its codelets",
				dir);
	return groups->len ? g_steal_pointer(&groups) : NULL;
}
