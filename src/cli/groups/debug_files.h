/* --debug-dir, for every command that reads binaries. */
#pragma once

#include "cli/option.h"

extern const KerfOptionGroup kerf_debug_file_options;

/* The directories that the user gave, ending with NULL; NULL if there were none. */
const char *const *kerf_debug_files_get_directories(void);
