/* Where in a process the sites to capture are. */
#pragma once

#include "binary/site.h"
#include "codelet/capture/ptrace/tripwire.h"
#include "target/module.h"

typedef struct {
	KerfSite *site;
	bool has_matched;
	char *problem;       /* with what it matched, as the rest of an error; or NULL */
	uint64_t most_calls; /* by one thread */
	GHashTable *matches; /* a GPtrArray of functions for each module */
} KerfQuarry;

/* An address that gets a tripwire. */
typedef struct {
	uint64_t address;   /* 0 if it is not in use */
	KerfQuarry *quarry; /* NULL for the loader's news of modules */
	KerfModule *module;
	const KerfFunction *function;
	/* If that is an OpenMP region's body, the spot is in libgomp, and counts the calls that
	 * start it. */
	uint64_t body;
} KerfSpot;

typedef struct {
	KerfSpot spots[KERF_TRIPWIRES];
} KerfSights;

KerfQuarry *kerf_quarry_new(const char *text, GError **error);
void kerf_quarry_free(KerfQuarry *quarry);

/* The functions of @module that it names. None if there is a problem with them. */
const GPtrArray *kerf_quarry_match(KerfQuarry *quarry, KerfModule *module, const char *loaded_as);

/* Each of @quarries is looked for in the program, and then in each library until one has it. */
KerfSights kerf_sights_find(pid_t tid, KerfModules *modules, const GPtrArray *quarries);

typedef struct {
	KerfModule *module;
	const char *path; /* as in the maps */
	uint64_t bias;
} KerfLoaded;

/* The KerfLoaded of each module in @maps, which are those of @pid. */
GArray *kerf_sights_list_modules(const GArray *maps, pid_t pid, KerfModules *modules);
