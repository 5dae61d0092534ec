/* From the runtime's numbers for hooks to the recording's ids. All threads share them. */
#pragma once

#include "record/namer.h"
#include "recording/writer.h"

typedef struct {
	const KerfHooks *hooks;
	KerfNamer *namer;
	/* These hold uint32_t by the runtime's number, and 0 where that does not apply. */
	GArray *calls;       /* the stored hook, from its first call on */
	GArray *plain_calls; /* the same, less those that need the general path */
	GArray *probes;      /* the class of its events */
	GArray *numbers;     /* the other way: by stored hook */
} KerfIds;

KerfIds *kerf_ids_new(const KerfHooks *hooks, KerfNamer *namer);
void kerf_ids_free(KerfIds *ids);

/* Catches up with the planner: call it before reading events. Stores new probes at once. */
bool kerf_ids_update(KerfIds *ids, KerfWriter *writer, GError **error);

/* The stored hook of a function or a scope, or 0. Only what is called gets into the recording. */
uint32_t kerf_ids_get_call(KerfIds *ids, uint32_t number);
/* Stores the functions that the user named exactly, so that those never called still show. */
void kerf_ids_store_named(KerfIds *ids);

static inline const KerfHook *kerf_ids_get_stored(const KerfIds *ids, uint32_t id)
{
	return kerf_hooks_get(ids->hooks, g_array_index(ids->numbers, uint32_t, id));
}
