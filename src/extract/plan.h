/* What an extraction has found so far. It is saved after each step, so that it can resume. */
#pragma once

#include "extract/clusters.h"
#include "profile/profile.h"

#define KERF_MAX_REGIONS 64
#define KERF_PLAN_FILE "plan.json"

typedef enum {
	KERF_REGION_KEPT,
	KERF_REGION_PASSED_OVER,
	KERF_REGION_IN_RESERVE, /* in case those inside it do not match */
} KerfRegionStanding;

typedef struct {
	char *name, *module;
	char *site; /* of this one function, which may share its name */
	KerfRegionStanding standing;
	char *reason;
	double coverage_pct;
	uint64_t overlaps; /* a bit for each region that runs inside it or around it */
	uint64_t calls, measured_ns;
	GArray *clusters;

	double predicted_ns, error_pct; /* NaN if they are not known */
	uint64_t cost_ns;
	bool is_selected;
} KerfRegion;

typedef struct {
	char *dir;
	char *identity; /* of the command and its program */
	json_object *meta;
	bool is_traced, is_finished;
	uint64_t program_ns;
	GPtrArray *regions;
} KerfPlan;

KerfPlan *kerf_plan_new(const char *dir);
void kerf_plan_free(KerfPlan *plan);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfPlan, kerf_plan_free)

/* These lend a region. */
KerfRegion *kerf_plan_add_region(KerfPlan *plan, const char *name, const char *module,
				 const char *site);

static inline KerfRegion *kerf_plan_get_region(const KerfPlan *plan, guint index)
{
	return plan->regions->pdata[index];
}

static inline KerfCluster *kerf_region_get_cluster(const KerfRegion *region, guint index)
{
	return &g_array_index(region->clusters, KerfCluster, index);
}

void kerf_region_set_reason(KerfRegion *region, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Where a cluster's codelet goes. */
char *kerf_plan_locate(const KerfPlan *plan, guint region, guint cluster);

bool kerf_plan_save(const KerfPlan *plan, GError **error);
KerfPlan *kerf_plan_load(const char *dir, GError **error);
