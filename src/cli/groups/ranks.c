#include "cli/groups/ranks.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/error.h"

static struct {
	int64_t rank;
} chosen;

static const KerfOption options[] = {
	{ "rank", "N", "Under mpirun or srun, take rank N (default: 0); the others run as they are",
	  KERF_INTEGER(&chosen.rank, 0, KERF_MAX_RANKS) },
	{ NULL },
};

const KerfOptionGroup kerf_rank_options = { "Capturing", options };

bool kerf_rank_options_apply(char *const *program, GError **error)
{
	const KerfRank *own = kerf_rank_find_own();

	if (!own)
		return !chosen.rank ||
		       kerf_fail(error, "--rank needs a job of several ranks" KERF_FIX
					"put mpirun or srun before kerf");
	if (own->count && (uint64_t)chosen.rank >= own->count)
		return kerf_fail(error,
				 "the job has no rank %" PRId64 KERF_FIX "give from 0 to %" PRIu64,
				 chosen.rank, own->count - 1);
	if (own->number == (uint64_t)chosen.rank)
		return true;
	execvp(program[0], program);
	return kerf_fail(error, "cannot run %s: %s" KERF_FIX "check that it runs without Kerf",
			 program[0], g_strerror(errno));
}

bool kerf_rank_check_is_alone(const char *what, GError **error)
{
	const KerfRank *own = kerf_rank_find_own();

	return !own || own->count == 1 ||
	       kerf_fail(error,
			 "%s cannot work across ranks" KERF_CAUSE
			 "a launcher started it as rank %" PRIu64
			 ", and it would run the program out of step with the other ranks" KERF_FIX
			 "run it without mpirun or srun; only record and capture go under "
			 "those" KERF_OR "set " KERF_NO_RANKS "=1, if the tasks are independent",
			 what, own->number);
}
