/* Runs a program with some of its functions replaced by variants, linked in as it starts. */
#pragma once

#include "target/module.h"
#include "tune/recipe.h"

typedef struct {
	json_object *origin; /* as a codelet has it */
	KerfRecipe *recipe;
	KerfCompilation compilation;
	bool keeps_addresses;
	char *object;
} KerfGraft;

/* The time counts from the program's entry point, where Kerf lets it go, even with no grafts. */
bool kerf_graft_run(char *const *command, KerfModules *modules, KerfGraft *grafts, size_t count,
		    uint64_t *wall_ns, int *status, GError **error);
