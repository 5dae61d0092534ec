/* Chooses regions of which none runs inside another, by integer programming. */
#pragma once

#include "extract/plan.h"

/* Each returns a bit for each chosen region, from those whose error is at most @max_error_pct. */
uint64_t kerf_select_most_coverage(const KerfPlan *plan, double max_error_pct);
/* The cheapest to replay that covers @least_pct, which some set must. */
uint64_t kerf_select_least_cost(const KerfPlan *plan, double max_error_pct, double least_pct);

double kerf_select_sum_coverage(const KerfPlan *plan, uint64_t chosen);
