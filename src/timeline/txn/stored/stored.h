/* A digest as the file digest.bin, which docs/recordings.md describes. */
#pragma once

#include "timeline/txn/cast.h"
#include "timeline/txn/digest.h"
#include "timeline/txn/flight.h"

#define KERF_DIGEST_MAGIC "kerf digest"
#define KERF_DIGEST_VERSION 1
#define KERF_DIGEST_SUM_BYTES 20 /* the SHA-1 that ends the file */
#define KERF_FIRST_OWN_LABEL (KERF_LABEL_FAULT + 1)

/* What the file holds besides the digest and the hits. */
typedef struct {
	uint64_t until; /* it has the transactions that had ended by this time */
	KerfEventFates fates;
	uint64_t unknown_events;
} KerfDigestFacts;

/* @cast gives the hits, and shares the labels of @digest. */
GByteArray *kerf_digest_save(const KerfDigest *digest, const KerfCast *cast,
			     const KerfDigestFacts *facts, const char *uuid);

/* Fails, saying only why, unless @file is the whole digest of the recording with @uuid. */
bool kerf_digest_check(GBytes *file, const char *uuid, GError **error);

/*
 * Adds a file that has passed the check to @digest, and its hits to @cast, which must know all the
 * recording's symbols. @names is a glob on the transactions that are wanted, or NULL. Returns
 * false, with part of it added, if the file makes no sense.
 */
bool kerf_digest_load(KerfDigest *digest, KerfCast *cast, GBytes *file, const char *names,
		      KerfDigestFacts *facts);
