/* The options that say how allocations are attributed. */
#pragma once

#include "analysis/heap/options.h"
#include "cli/option.h"

extern const KerfOptionGroup kerf_heap_wrapper_options, kerf_heap_exclusion_options;

KerfHeapOptions kerf_heap_get_options(void);
/* Those that were given, each after a space. */
char *kerf_heap_repeat_options(void);
