/* Writing the next commit of the history. */
#pragma once

#include "history/store/store.h"

#define KERF_HISTORY_VERSION "1"
#define KERF_INCOMING_REF "refs/kerf/incoming"
#define KERF_SHARD_LENGTH 2
#define KERF_STORE_TRIES 20

/* Keeps out this repository's other Kerfs until the result is closed, or this one dies. */
int kerf_store_lock(const KerfRepository *repository, GError **error);

char *kerf_store_locate(const char *id);

/* Commands for git fast-import that put a profile in place. With neither @text nor @blob, they
 * remove it. */
void kerf_commit_set_profile(GString *commands, const char *id, const GString *text,
			     const char *blob);

/*
 * Commits @commands, and the shards of @index that the keys in @changed fall in, on its tip and on
 * @merged, if that is given. It fails if the ref has moved meanwhile.
 */
bool kerf_commit_write(const KerfRepository *repository, const KerfIndex *index,
		       GHashTable *changed, const GString *commands, const char *merged,
		       GError **error);

/* Waits before try @number, and removes a lock on the ref that a killed git left. */
void kerf_store_back_off(const KerfRepository *repository, unsigned number);
