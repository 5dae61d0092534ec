/* Compiles, links, verifies and times the variants of one function. */
#pragma once

#include "codelet/store.h"
#include "tune/variants.h"

typedef struct {
	const KerfCodeletGroup *group;
	GPtrArray *codelets, *scopes;
	double tolerance;
	int warmup; /* as in KerfReplayOptions */
	unsigned rounds;
	uint64_t budget_ns, timeout_ns; /* each 0 for the usual */
	uint64_t compile_ns;            /* as in KerfTuneOptions */

	KerfRecipe *recipe;
	GPtrArray *variants;
	unsigned reused; /* objects that an interrupted run had left */
} KerfContest;

/* Loads the group's codelets. Set @group and @tolerance first. */
bool kerf_contest_load(KerfContest *contest, GError **error);
/* For an OpenMP region; 0 leaves it as it was captured. */
void kerf_contest_set_threads(KerfContest *contest, unsigned threads);
/* Fails, with the cause, if no variant of its function could be timed. */
bool kerf_contest_check(const KerfContest *contest, GError **error);

/* Ctrl-C cuts it short, and then what it has compiled is kept for the next time if it @may_resume.
 */
bool kerf_contest_run(KerfContest *contest, bool may_resume, GError **error);

void kerf_contest_clear(KerfContest *contest);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KerfContest, kerf_contest_clear)

static inline const KerfCodelet *kerf_contest_get_first(const KerfContest *contest)
{
	return contest->codelets->pdata[0];
}
