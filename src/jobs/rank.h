/* Whether an MPI launcher or srun started this process, as one rank of a job. */
#pragma once

#include "recording/ranks.h"

/* If this is set, a process is taken to be alone whatever started it. */
#define KERF_NO_RANKS "KERF_NO_RANKS"

/* NULL if it is no rank, as in a batch script or a step of one task. It lasts for good. */
const KerfRank *kerf_rank_find_own(void);
