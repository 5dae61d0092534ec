/*
 * A folder with a recording for each rank of one job, as DIR/rank-N. The ranks may be on many
 * machines, so they agree through mkdir, which is atomic on every shared file system.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define KERF_MAX_RANKS 100000000
#define KERF_RANK_PREFIX "rank-"
#define KERF_JOB_MARK_PREFIX ".job-"

typedef struct {
	char *job; /* the same in all its ranks; empty if the launcher gives it no name */
	uint64_t number;
	uint64_t count; /* 0 if the launcher does not say */
} KerfRank;

char *kerf_ranks_locate(const char *dir, uint64_t number);

/* The uint64_t numbers of the ranks in @dir, in order. None if it is anything else. */
GArray *kerf_ranks_list(const char *dir);

/*
 * Makes @dir the folder of @rank's job. The first rank to come moves what was there to DIR.old,
 * while the others wait. Returns a descriptor whose lock keeps other jobs out, or -1.
 */
int kerf_ranks_join(const char *dir, const KerfRank *rank, GError **error);

/* Whether all of the job's recordings are finished, or become so within @patience_ns. */
bool kerf_ranks_await(const char *dir, const KerfRank *rank, uint64_t patience_ns);
