/* An extraction's selected regions, for tuning. */
#include "base/error.h"
#include "extract/extract.h"
#include "extract/plan.h"

GPtrArray *kerf_extract_list_groups(const char *dir, GError **error)
{
	g_autoptr(GPtrArray) groups =
		g_ptr_array_new_with_free_func((GDestroyNotify)kerf_codelet_group_free);
	g_autoptr(KerfPlan) plan = kerf_plan_load(dir, error);

	for (guint i = 0; plan && i < plan->regions->len; i++) {
		const KerfRegion *region = kerf_plan_get_region(plan, i);

		if (!region->is_selected || !region->clusters->len)
			continue;
		g_ptr_array_add(groups, kerf_codelet_group_new(region->coverage_pct));
		for (guint k = 0; k < region->clusters->len; k++) {
			g_autofree char *path = kerf_plan_locate(plan, i, k);
			double weight = kerf_clusters_weigh(region->clusters, k);

			if (weight > 0)
				kerf_codelet_group_add(groups->pdata[groups->len - 1], path,
						       weight);
		}
		if (!((KerfCodeletGroup *)groups->pdata[groups->len - 1])->paths->len)
			g_ptr_array_set_size(groups, (int)groups->len - 1);
	}
	if (plan && !groups->len)
		(void)kerf_fail(error,
				"the extraction in %s has selected no region" KERF_FIX
				"finish it, give it a larger --max-error, or name its codelets",
				dir);
	return groups->len ? g_steal_pointer(&groups) : NULL;
}
