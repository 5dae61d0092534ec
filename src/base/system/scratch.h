/* A private folder for temporary files, so that nothing is written among the user's own. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/system/guard.h"

typedef struct {
	char *dir;
	bool is_kept; /* when it is freed, for the next run to resume from */
	KerfGuard guard;
} KerfScratch;

/* With a @key, it is the folder that an earlier run kept under that key, if there is one. */
KerfScratch *kerf_scratch_new(const char *key, GError **error);
void kerf_scratch_free(KerfScratch *scratch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfScratch, kerf_scratch_free)
