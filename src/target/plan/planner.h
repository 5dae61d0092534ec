/* Turns the user's sites into plans, one for each module, and keeps score of what they matched. */
#pragma once

#include "target/notes.h"
#include "target/plan/hooks.h"

typedef struct KerfPlanner KerfPlanner;

/* The lists are as for kerf_scores_new(). They and @notes must outlive the result. */
KerfPlanner *kerf_planner_new(const char *const *sites, const char *const *transactions,
			      KerfNotes *notes, GError **error);
void kerf_planner_free(KerfPlanner *planner);

/* From now on plans also hook what sampling with timers needs. */
void kerf_planner_use_timers(KerfPlanner *planner);
/* And they tell the runtime which events bound transactions. */
void kerf_planner_flag_bounds(KerfPlanner *planner);
/* And they wrap the functions of allocators. */
void kerf_planner_wrap_allocators(KerfPlanner *planner);
/* And they serve causal experiments: sites are progress points, and system calls are wrapped. */
void kerf_planner_make_causal(KerfPlanner *planner);

/*
 * Lends the plan for @module in a process whose main program is @program, or NULL if there is
 * nothing to hook.
 */
GBytes *kerf_planner_plan(KerfPlanner *planner, KerfModule *module, const char *loaded_as,
			  KerfModule *program);

/* Whether the plans so far let the runtime follow exec by itself. */
bool kerf_planner_hooks_exec(const KerfPlanner *planner);

const KerfHooks *kerf_planner_get_hooks(const KerfPlanner *planner);
/* An array of KerfSiteScore. */
const GArray *kerf_planner_get_scores(const KerfPlanner *planner);
