/* The options that say which part of a recording counts, for every command that reads one. */
#pragma once

#include "cli/option.h"
#include "exchange/input.h"

/* List it with the groups of latency.h, reading.h and debug_files.h, which these two cover. */
extern const KerfOptionGroup kerf_selection_options;

/* Fills @reading, and those members of @report that the groups set. */
bool kerf_selection_get_options(KerfReportOptions *report, KerfInputOptions *reading,
				GError **error);

/* What KerfReportOptions takes as @repeated. The caller owns it. */
char *kerf_selection_repeat_options(void);
