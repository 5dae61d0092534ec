/* The options that say how long to measure, and what counts as a change. */
#pragma once

#include "bench/trial.h"
#include "cli/option.h"

extern const KerfOptionGroup kerf_rules_options, kerf_rules_job_options;

bool kerf_rules_get_options(KerfMeasuring *measuring, GError **error);
/* What --job gave, ending with NULL; or NULL. */
const char *const *kerf_rules_get_jobs(void);
