/* CERE's method: a few codelets that stand for a whole program. docs/extract.md describes it. */
#pragma once

#include "codelet/replay/replay.h"
#include "codelet/store.h"
#include "profile/profile.h"
#include "target/server/driver.h"

#define KERF_MATCH_ERROR_PCT 15

typedef struct {
	char *const *command;
	const char *output;
	const char *const *regions; /* sites; or NULL, to find them */
	const char *samples;        /* a recording of the same command; or NULL, to make one */
	uint64_t run_limit_ns;      /* if not 0, only so much of the program is extracted */
	bool only_captures; /* no time is predicted, and every region that has codelets is selected
			     */
	bool selects_by_cost;
	double max_error_pct, least_coverage_pct;
	uint64_t timeout_ns;
	const char *const *debug_dirs;
	const KerfServerOptions *server;
	void (*tell)(const char *step);
} KerfExtractOptions;

/* It resumes an extraction of the same command that is unfinished, and replaces any other. */
KerfProfile *kerf_extract(const KerfExtractOptions *options, GError **error);

bool kerf_extract_exists(const char *dir);
/* Removes what an extraction has made in @dir, if anything. */
void kerf_extract_discard(const char *dir);

/* Replays the selected regions in @dir into @profile, and predicts the program's time. */
bool kerf_extract_replay(const char *dir, const KerfReplayOptions *options,
			 const char *const *counters, KerfProfile *profile, GError **error);

/* The KerfCodeletGroup of each selected region. */
GPtrArray *kerf_extract_list_groups(const char *dir, GError **error);
/* The same for only the hottest region of that name, selected or not. */
GPtrArray *kerf_extract_find_group(const char *dir, const char *name, GError **error);
