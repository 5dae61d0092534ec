/* One function's calls by the value of an argument, in bounded memory. */
#pragma once

#include "profile/profile.h"
#include "timeline/calls.h"

typedef struct KerfSizes KerfSizes;

extern const KerfSchema kerf_sizes_schema;

KerfSizes *kerf_sizes_new(void);
void kerf_sizes_free(KerfSizes *sizes);

void kerf_sizes_add(KerfSizes *sizes, const KerfCall *call, bool is_signed);

/* Returns whether there were so many sizes that near ones share a row. */
bool kerf_sizes_report(const KerfSizes *sizes, const char *name, KerfTable *table);
