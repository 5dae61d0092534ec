/* Writes the events of sources into a recording's trace, as ordinary stream classes. */
#pragma once

#include "recording/source/source.h"
#include "recording/writer.h"

typedef struct KerfStore KerfStore;

/* The recording's clock counts nanoseconds from @zero_ns, and no event comes before that. */
KerfStore *kerf_store_new(KerfWriter *writer, int64_t zero_ns);
void kerf_store_free(KerfStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfStore, kerf_store_free)

/* The event's source must outlive the store. */
bool kerf_store_add(KerfStore *store, const KerfSourceEvent *event, GError **error);

/*
 * Adds the environments of @sources to the trace. The first value of a name keeps it, and another
 * goes by NAME_2. If the recording @has_own_events, Kerf's tracer_name and domain come first.
 */
void kerf_store_add_settings(KerfStore *store, const GPtrArray *sources, bool has_own_events);

/* Closes the streams, and enters them in the manifest. */
bool kerf_store_finish(KerfStore *store, GError **error);
