/* The options that say how to read another tool's events, for every command that takes them. */
#pragma once

#include "cli/option.h"
#include "exchange/input.h"

/* --as, --time-unit and --clock-offset. */
extern const KerfOptionGroup kerf_reading_options;

bool kerf_reading_get_options(KerfInputOptions *reading, GError **error);

/* Those that were given, for a shell, each after a space. */
char *kerf_reading_repeat_options(void);
