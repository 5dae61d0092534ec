/* Makes one recording of traces, event logs and other recordings. */
#pragma once

#include "exchange/input.h"

typedef struct {
	const char *output;
	KerfInputOptions reading;
	const char *const *debug_dirs;
} KerfImportOptions;

/*
 * Says what it did in the result. The output appears whole or not at all, and may be one of
 * @paths, which end with NULL. Call it while this process has one thread.
 */
KerfProfile *kerf_import(const char *const *paths, const KerfImportOptions *options,
			 GError **error);
