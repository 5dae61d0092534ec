#include "extract/select.h"

#include <glpk.h>

#define TOLERANCE_PCT 1e-4

/* GLPK counts from 1, and region i is column i + 1. */
static glp_prob *pose(const KerfPlan *plan, double max_error_pct)
{
	glp_prob *problem = glp_create_prob();

	glp_add_cols(problem, (int)plan->regions->len);
	for (int i = 0; i < (int)plan->regions->len; i++) {
		const KerfRegion *region = kerf_plan_get_region(plan, i);

		glp_set_col_kind(problem, i + 1, GLP_BV);
		if (!(region->error_pct <= max_error_pct))
			glp_set_col_bnds(problem, i + 1, GLP_FX, 0, 0);
		for (int k = 0; k < i; k++) {
			int row = region->overlaps >> k & 1 ? glp_add_rows(problem, 1) : 0;

			if (!row)
				continue;
			glp_set_mat_row(problem, row, 2, (int[]){ 0, i + 1, k + 1 },
					(double[]){ 0, 1, 1 });
			glp_set_row_bnds(problem, row, GLP_UP, 0, 1);
		}
	}
	return problem;
}

static uint64_t solve(glp_prob *problem)
{
	glp_iocp settings;
	uint64_t chosen = 0;

	glp_init_iocp(&settings);
	settings.presolve = GLP_ON;
	settings.msg_lev = GLP_MSG_OFF;
	if (glp_intopt(problem, &settings) == 0)
		for (int i = 0; i < glp_get_num_cols(problem); i++)
			chosen |= (uint64_t)(glp_mip_col_val(problem, i + 1) > 0.5) << i;
	glp_delete_prob(problem);
	return chosen;
}

uint64_t kerf_select_most_coverage(const KerfPlan *plan, double max_error_pct)
{
	glp_prob *problem;

	if (!plan->regions->len)
		return 0;
	problem = pose(plan, max_error_pct);
	glp_set_obj_dir(problem, GLP_MAX);
	for (int i = 0; i < (int)plan->regions->len; i++)
		glp_set_obj_coef(problem, i + 1, kerf_plan_get_region(plan, i)->coverage_pct);
	return solve(problem);
}

uint64_t kerf_select_least_cost(const KerfPlan *plan, double max_error_pct, double least_pct)
{
	double coverages[KERF_MAX_REGIONS + 1] = { 0 };
	int columns[KERF_MAX_REGIONS + 1] = { 0 }, row;
	glp_prob *problem;

	if (!plan->regions->len)
		return 0;
	problem = pose(plan, max_error_pct);
	for (int i = 0; i < (int)plan->regions->len; i++) {
		columns[i + 1] = i + 1;
		coverages[i + 1] = kerf_plan_get_region(plan, i)->coverage_pct;
		glp_set_obj_coef(problem, i + 1,
				 1 + (double)kerf_plan_get_region(plan, i)->cost_ns / 1e3);
	}
	row = glp_add_rows(problem, 1);
	glp_set_mat_row(problem, row, (int)plan->regions->len, columns, coverages);
	glp_set_row_bnds(problem, row, GLP_LO, least_pct - TOLERANCE_PCT, 0);
	return solve(problem);
}

double kerf_select_sum_coverage(const KerfPlan *plan, uint64_t chosen)
{
	double pct = 0;

	for (guint i = 0; i < plan->regions->len; i++)
		pct += chosen >> i & 1 ? kerf_plan_get_region(plan, i)->coverage_pct : 0;
	return pct;
}
