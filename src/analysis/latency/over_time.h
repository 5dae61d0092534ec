/* Latency in equal stretches of the run, as the table latency_over_time. */
#pragma once

#include "analysis/latency/columns.h"

typedef struct KerfOverTime KerfOverTime;

KerfOverTime *kerf_over_time_new(void);
void kerf_over_time_free(KerfOverTime *over_time);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfOverTime, kerf_over_time_free)

void kerf_over_time_add(KerfOverTime *over_time, const KerfTransaction *transaction);

void kerf_over_time_report(const KerfOverTime *over_time, const KerfLabels *labels,
			   KerfProfile *profile);
