/* The options that say how long to measure, and what counts as a change. */
#pragma once

#include "bench/trial.h"
#include "cli/option.h"

typedef struct {
	KerfRules rules;
	bool has_threshold, has_pin, has_warmups;
	uint64_t budget_ns; /* 0 for none */
	guint32 seed;
	bool shows_output;
} KerfMeasuring;

extern const KerfOptionGroup kerf_rules_options;

bool kerf_rules_get_options(KerfMeasuring *measuring, GError **error);
