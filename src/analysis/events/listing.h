/* Every event, one to a row. */
#pragma once

#include "analysis/report.h"

/*
 * A profile whose table each_event streams the events of @inputs (of KerfInput) in time order. It
 * keeps a reference to the array. The strings of @options must outlive it.
 */
KerfProfile *kerf_event_listing_make(GPtrArray *inputs, const KerfReportOptions *options,
				     GError **error);
