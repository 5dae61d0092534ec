/*
 * The ranks of one job, side by side. They are added one at a time, so memory grows with the
 * ranks plus the functions, and not with their product.
 */
#pragma once

#include "analysis/catalog.h"
#include "analysis/traced.h"
#include "recording/recording.h"

/* One time over all ranks. A rank that never ran the function is not among the @count. */
typedef struct {
	uint64_t min_ns, max_ns, sum_ns, count;
	uint64_t slowest; /* a rank */
} KerfSpread;

typedef struct {
	KerfSpread total;
	KerfSpread own; /* self time, outside MPI */
} KerfRankTimes;

typedef struct {
	KerfRankTimes sampled, traced;
	bool is_seen_outside_mpi; /* an MPI function that the program called is */
} KerfRankFunction;

/* A rank's time, split. With samples, the kernel's time that has no stack is in neither. */
typedef struct {
	uint64_t work_ns, mpi_ns;
} KerfRankSplit;

typedef struct {
	uint64_t number;
	const char *host, *path;
	uint64_t wall_ns, cpu_ns;
	KerfRankSplit sampled, traced;
	int exit_status;
	bool is_finished;
} KerfRankRow;

typedef struct {
	KerfCatalog *catalog;
	GArray *functions; /* of KerfRankFunction, by number in the catalog */
	GArray *rows;      /* of KerfRankRow */
	const char *job;
	uint64_t job_size; /* 0 if it is not known */
	uint64_t sample_period_ns;
	bool is_whole_folder;

	GArray *tallies;
	GHashTable *seen;
} KerfRanks;

/* What a report has just read of one rank. */
typedef struct {
	uint64_t number;
	const KerfRecording *recording;
	const uint32_t *numbers;  /* from kerf_catalog_add() */
	const uint64_t *weights;  /* of its samples, by stack */
	const KerfTraced *traced; /* which has had all ranks so far */
} KerfRankReading;

KerfRanks *kerf_ranks_new(KerfCatalog *catalog);
void kerf_ranks_free(KerfRanks *ranks);

/* Fails if it is of another job than those before it. */
bool kerf_ranks_add(KerfRanks *ranks, KerfRankReading reading, GError **error);

/* One rank that was named by itself gets an ordinary report. */
static inline bool kerf_ranks_are_merged(const KerfRanks *ranks)
{
	return ranks->rows->len > 1 || (ranks->rows->len && ranks->is_whole_folder);
}

static inline double kerf_spread_get_mean(const KerfSpread *spread, const KerfRanks *ranks)
{
	return (double)spread->sum_ns / ranks->rows->len;
}

/* Adds the tables ranks and rank_times, with notes on the ranks that are missing. */
void kerf_ranks_report(const KerfRanks *ranks, KerfProfile *profile);

/* Sets the headline and the next step. */
void kerf_ranks_conclude(const KerfRanks *ranks, KerfProfile *profile);
