/* The options and the input of the commands that work on any table: fit and cluster. */
#pragma once

#include "analysis/fit/axes.h"
#include "cli/command.h"

/* --from, --y and --by. */
extern const KerfOptionGroup kerf_measurement_options;

/* Reads the operands, or else the default recording, and fills in the columns that were named. */
KerfProfile *kerf_measurements_load(const KerfArguments *arguments, KerfAxisNames *names,
				    GError **error);

/* Says in @error that the command could not @verb its input. */
void kerf_measurements_blame(const KerfArguments *arguments, const char *verb, GError **error);

/* Reads "1500", "1e6" or "2.5M" for @option. With @is_share it also takes "10%", as 0.1. */
bool kerf_measurements_parse_number(const char *option, const char *text, double *number,
				    bool *is_share, GError **error);
