/* The options that select and group transactions. */
#pragma once

#include "analysis/latency/options.h"
#include "cli/option.h"

extern const KerfOptionGroup kerf_latency_options;

bool kerf_latency_get_options(KerfLatencyOptions *result, GError **error);

/* Those that select or group, as a suggested command should repeat them: each after a space. */
char *kerf_latency_repeat_options(void);
