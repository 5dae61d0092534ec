/* Whether a replay came out as the call did in the program, and if not, why. */
#pragma once

#include "codelet/replay/job.h"

/* For a replayer that has ended with the wait() @status. Otherwise as kerf_job_run(). */
bool kerf_verdict_judge_replay(const KerfJob *job, int status, char **reason, GError **error);
