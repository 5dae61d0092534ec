/* What a run has hooked. A hook's index is its number in the runtime's records. */
#pragma once

#include "target/module.h"
#include "target/plan/scores.h"

/* A function, or a probe with all its inlined copies. */
typedef struct {
	KerfModule *module;
	const KerfFunction *function; /* NULL for a probe */
	const KerfFunction *named;    /* itself, or the indirect function that it implements */
	const KerfProbe *probe;
	const char *name; /* equal names in one module are the same pointer */
	GArray *marks;    /* KerfStoredMark, without ids; NULL if it has none */
	bool was_named_exactly;
	bool argument_is_signed;
} KerfHook;

typedef struct {
	GArray *all; /* of KerfHook */
	bool has_transactions;
	bool is_causal;      /* hooks count progress, and system calls are wrapped */
	uint32_t bound_flag; /* KERF_TAG_BOUND, if the runtime needs to be told; else 0 */
	GHashTable *by_function, *by_probe; /* 1 + the number */
	GHashTable *timed_modules;          /* those with probes or transactions */
} KerfHooks;

KerfHooks *kerf_hooks_new(void);
void kerf_hooks_free(KerfHooks *hooks);

/* The number of @hook, which is added if it is new. @scores are of the sites that match it. */
uint32_t kerf_hooks_intern(KerfHooks *hooks, KerfHook hook, const GPtrArray *scores);

/* NULL if there is no such number. */
static inline KerfHook *kerf_hooks_get(const KerfHooks *hooks, uint32_t number)
{
	return number < hooks->all->len ? &g_array_index(hooks->all, KerfHook, number) : NULL;
}
