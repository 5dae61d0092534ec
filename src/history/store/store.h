/*
 * Profiles under a git ref, as docs/history.md describes. Each has a line in the index: its id, a
 * stamp, and what a log needs, or "-" once it is removed. The later stamp wins, so any two merge.
 */
#pragma once

#include "history/build/repository.h"

#define KERF_HISTORY_REF "refs/kerf/history"
#define KERF_ID_LENGTH 16
#define KERF_REMOVED "-"

typedef struct {
	char *tip;         /* NULL if there is no history yet */
	GHashTable *lines; /* by id. One that makes no sense is under its shard's name and its own
			      text */
} KerfIndex;

/* With @ids, which ends with NULL, it reads only the shards that have those. */
KerfIndex *kerf_index_read(const KerfRepository *repository, const char *ref,
			   const char *const *ids, GError **error);
void kerf_index_free(KerfIndex *index);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(KerfIndex, kerf_index_free)

/* What follows the stamp; NULL if @line makes no sense. @stamp may be NULL. */
const char *kerf_index_split(const char *line, int64_t *stamp);

/* The whole id of the one stored profile whose id starts with @prefix. */
char *kerf_store_find(const KerfRepository *repository, const char *prefix, GError **error);
GString *kerf_store_get(const KerfRepository *repository, const char *id, GError **error);

typedef struct {
	char id[KERF_ID_LENGTH + 1];
	char *summary; /* one line of JSON; NULL to remove it */
	GString *profile;
} KerfStoreChange;

/* An array of those, which frees them. */
GArray *kerf_store_changes_new(void);
/* Makes all of @changes, or none. */
bool kerf_store_apply(const KerfRepository *repository, const GArray *changes, GError **error);

/* Counts the lines that it took from @remote, and those that it gave. */
bool kerf_store_sync(const KerfRepository *repository, const char *remote, unsigned *taken,
		     unsigned *given, GError **error);
