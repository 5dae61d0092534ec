/* An LTTng-UST tracepoint with no fields, as a plain probe has none. */
#undef TRACEPOINT_PROVIDER
#define TRACEPOINT_PROVIDER bench
#undef TRACEPOINT_INCLUDE
#define TRACEPOINT_INCLUDE "lttng_provider.h"

#if !defined(BENCH_PROVIDER_H) || defined(TRACEPOINT_HEADER_MULTI_READ)
#define BENCH_PROVIDER_H

#include <lttng/tracepoint.h>

TRACEPOINT_EVENT(bench, tick, TP_ARGS(), TP_FIELDS())

#endif

#include <lttng/tracepoint-event.h>
