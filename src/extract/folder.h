/* The folder of an extraction. */
#pragma once

#include "extract/extract.h"
#include "extract/plan.h"

#define KERF_SAMPLES_NAME "samples.kerf"
#define KERF_TRACE_NAME "trace.kerf"
#define KERF_RESULT_NAME "extract.json"

/* The plan to resume, or a new one in a cleared folder. Closing @lock lets another Kerf in. */
KerfPlan *kerf_folder_claim(const KerfExtractOptions *options, int *lock, GError **error);

void kerf_folder_discard_recording(const KerfPlan *plan, const char *name);
