/*
 * --keep-slower-than. The sieve stands between the tracks and the disk, and reads their packets
 * twice: in time order for the judge, and once that has seen enough, for the keeper.
 */
#pragma once

#include "recording/writer.h"

typedef struct KerfSieve KerfSieve;

/* Taps the streams of @writer, which has no symbols yet. It goes by the clock's present rate. */
KerfSieve *kerf_sieve_new(KerfWriter *writer, uint64_t threshold_ns);
/* All other tracks must be closed by then. */
void kerf_sieve_free(KerfSieve *sieve);

/* No source has any more events from before @horizon. One that comes all the same is taken late. */
void kerf_sieve_advance(KerfSieve *sieve, uint64_t horizon);

/* Takes the rest. Transactions that are open at @time are incomplete. */
void kerf_sieve_finish(KerfSieve *sieve, uint64_t time);

/* Writes the digest. Flush the streams first. */
bool kerf_sieve_checkpoint(KerfSieve *sieve, GError **error);

/* Whether the program has anything that bounds a transaction. */
bool kerf_sieve_has_transactions(const KerfSieve *sieve);
