/* Builds every transaction, sums it into a digest, and tells the keeper where the slow ones were.
 */
#pragma once

#include "record/sieve/keeper.h"
#include "timeline/txn/builder.h"

typedef struct KerfJudge KerfJudge;

/* Both must outlive it. The manifest gives the threshold. */
KerfJudge *kerf_judge_new(KerfWriter *writer, KerfKeeper *keeper);
void kerf_judge_free(KerfJudge *judge);

/* Catches up with the symbols, and lends the builder to feed. */
KerfBuilder *kerf_judge_prepare(KerfJudge *judge);

/*
 * Tells the keeper of the open transactions that are slow already at the time @now, or of all if
 * it @gives_up waiting. Returns the nanosecond before which the keeper knows all that it needs.
 */
uint64_t kerf_judge_sweep(KerfJudge *judge, uint64_t now, bool gives_up);

/* Counts the open transactions as incomplete. After that it can only be saved. */
void kerf_judge_finish(KerfJudge *judge);

GByteArray *kerf_judge_save(KerfJudge *judge, uint64_t now);
bool kerf_judge_has_transactions(const KerfJudge *judge);
