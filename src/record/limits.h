/* What a run has to say about --max-size. */
#pragma once

#include "record/collector.h"

/* Notes the names that found no room so far. */
void kerf_limits_note_refusals(KerfCollector *collector);

/* What to do about a write that failed, if the limit on the size is why; else @otherwise. */
const char *kerf_limits_choose_fix(const KerfCollector *collector, const char *otherwise);
