/* The plain estimator, for experiments of which only the totals are known. */
#pragma once

#include "analysis/causal/experiments.h"

/*
 * Replaces the estimates with those that the trials give: each target against its own trials at a
 * speed-up of 0. Returns how many targets have trials, but no usable one of those at any point.
 */
unsigned kerf_trials_estimate(KerfExperiments *experiments);
