/* What became of the sites that the user asked to trace. */
#pragma once

#include "record/collector.h"

/* Warns about sites that match nothing in what is loaded so far. */
void kerf_verdict_warn_early(KerfCollector *collector);

/* Notes what was passed over. Fails if a site never matched, or nothing could be hooked. */
bool kerf_verdict_give(KerfCollector *collector, GError **error);

/* "" or a cause line, for a site that has matched nothing. */
char *kerf_verdict_explain_miss(const KerfCollector *collector, const KerfSite *site);
