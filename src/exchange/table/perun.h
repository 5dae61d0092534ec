/* Perun's .perf files, with resources in rows, in columns, or both. See docs/import.md. */
#pragma once

#include "exchange/table/draft.h"

typedef struct KerfPerun KerfPerun;

bool kerf_perun_recognise(const char *start);

/* Pools files into @profile, which must outlive it. */
KerfPerun *kerf_perun_new(KerfProfile *profile);
void kerf_perun_free(KerfPerun *perun);

/* An error names no file. */
bool kerf_perun_read(KerfPerun *perun, const char *text, GError **error);

/* Adds the tables "resources", "models" and "totals", and a headline. */
void kerf_perun_finish(KerfPerun *perun);
