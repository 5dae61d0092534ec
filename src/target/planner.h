/* Turns the user's sites into plans, one for each module, and keeps score of what they matched. */
#pragma once

#include "binary/site.h"
#include "target/module.h"
#include "target/notes.h"

/* A traced function. Its index among the planner's hooks is the id in the runtime's records. */
typedef struct {
	KerfModule *module;
	const KerfFunction *function;
	const KerfFunction *named; /* itself, or the indirect function that it implements */
	const char *name;          /* equal names in one module are the same pointer */
	bool was_named_exactly;
	bool argument_is_signed;
} KerfHook;

typedef struct {
	KerfSite *site;
	unsigned matched, hooked;
	char *first_refusal; /* "NAME: REASON" */
	GHashTable *seen;    /* the functions that were counted */
	GHashTable *modules; /* the modules in which it matches */
} KerfSiteScore;

typedef struct KerfPlanner KerfPlanner;

/* @sites ends with NULL, or is NULL. @notes must outlive the result. */
KerfPlanner *kerf_planner_new(const char *const *sites, KerfNotes *notes, GError **error);
void kerf_planner_free(KerfPlanner *planner);

/* From now on plans also hook what sampling with timers needs. */
void kerf_planner_use_timers(KerfPlanner *planner);

/*
 * Lends the plan for @module in a process whose main program is @program, or NULL if there is
 * nothing to hook.
 */
GBytes *kerf_planner_plan(KerfPlanner *planner, KerfModule *module, const char *loaded_as,
			  KerfModule *program);

/* Whether the plans so far let the runtime follow exec by itself. */
bool kerf_planner_hooks_exec(const KerfPlanner *planner);

/* Arrays of KerfHook and of KerfSiteScore. */
const GArray *kerf_planner_get_hooks(const KerfPlanner *planner);
const GArray *kerf_planner_get_scores(const KerfPlanner *planner);
