#include <unistd.h>

#include "base/error.h"
#include "history/store/commit.h"

typedef struct {
	const KerfRepository *repository;
	const char *remote;
	unsigned taken, given;
	bool is_hopeless; /* another try would fail alike */
} Sync;

static bool wins(const char *line, const char *other)
{
	int64_t stamp, other_stamp;

	kerf_index_split(line, &stamp);
	kerf_index_split(other ?: "", &other_stamp);
	return !other || (stamp == other_stamp ? strcmp(line, other) > 0 : stamp > other_stamp);
}

/* The keys of the lines in @from that @to should take. */
static GHashTable *list_newer(const KerfIndex *from, const KerfIndex *to)
{
	GHashTable *keys = g_hash_table_new(g_str_hash, g_str_equal);
	GHashTableIter all;
	gpointer key, line;

	for (g_hash_table_iter_init(&all, from->lines); g_hash_table_iter_next(&all, &key, &line);)
		if (wins(line, g_hash_table_lookup(to->lines, key)))
			g_hash_table_add(keys, key);
	return keys;
}

static bool merge(const Sync *sync, KerfIndex *own, const KerfIndex *theirs, GHashTable *newer,
		  GError **error)
{
	g_autofree char *listing = kerf_repository_ask(sync->repository, error, "ls-tree", "-r",
						       theirs->tip, "profiles");
	g_autoptr(GHashTable) blobs = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) commands = g_string_new(NULL);
	GHashTableIter all;
	gpointer key;

	for (char *rest = listing, *line; (line = strsep(&rest, "\n"));) {
		char *entry = strsep(&line, "\t");

		if (line && g_str_has_prefix(entry, "100644 blob "))
			g_hash_table_insert(blobs, line, strrchr(entry, ' ') + 1);
	}
	for (g_hash_table_iter_init(&all, newer); g_hash_table_iter_next(&all, &key, NULL);) {
		g_autofree char *path = kerf_store_locate(key);

		g_hash_table_insert(own->lines, g_strdup(key),
				    g_strdup(g_hash_table_lookup(theirs->lines, key)));
		if (!strchr(key, '?'))
			kerf_commit_set_profile(commands, key, NULL,
						g_hash_table_lookup(blobs, path));
	}
	return listing &&
	       kerf_commit_write(sync->repository, own, newer, commands, theirs->tip, error);
}

static bool succeeds(char *said)
{
	g_free(said);
	return said;
}

static bool descends(const Sync *sync, const char *tip, const char *from)
{
	return !from || (tip && succeeds(kerf_repository_ask(sync->repository, NULL, "merge-base",
							     "--is-ancestor", from, tip)));
}

/* A pattern may match nothing, which a plain name may not. */
static bool fetch(Sync *sync, GError **error)
{
	g_autoptr(GError) cause = NULL;

	if (succeeds(kerf_repository_ask(sync->repository, &cause, "-c", "gc.auto=0", "fetch",
					 "--quiet", "--prune", "--no-tags", "--no-prune-tags",
					 "--no-write-fetch-head", "--no-recurse-submodules",
					 "--refmap=", "--", sync->remote,
					 "+" KERF_HISTORY_REF "*:" KERF_INCOMING_REF "*")))
		return true;
	sync->is_hopeless = !strstr(cause->message, ".lock");
	return kerf_fail(error,
			 "cannot fetch from %s" KERF_CAUSE "%s" KERF_FIX
			 "name a remote that git remote -v lists, or a URL",
			 sync->remote, cause->message);
}

static bool push(Sync *sync, const KerfIndex *theirs, GError **error)
{
	g_autoptr(GError) cause = NULL;
	g_autofree char *now = NULL;

	if (succeeds(kerf_repository_ask(sync->repository, &cause, "push", "--quiet",
					 "--no-follow-tags", "--recurse-submodules=no", "--",
					 sync->remote, (KERF_HISTORY_REF ":" KERF_HISTORY_REF))))
		return true;
	/* Trying again helps only if someone else has pushed meanwhile, or is doing so. */
	now = kerf_repository_ask(sync->repository, NULL, "ls-remote", "--", sync->remote,
				  KERF_HISTORY_REF);
	sync->is_hopeless = !strstr(cause->message, "lock") &&
			    (!now || (theirs->tip ? g_str_has_prefix(now, theirs->tip) : !*now));
	return kerf_fail(error,
			 "cannot push to %s, though its profiles were fetched" KERF_CAUSE
			 "%s" KERF_FIX "check that you may write " KERF_HISTORY_REF " there",
			 sync->remote, cause->message);
}

static bool try_once(Sync *sync, GError **error)
{
	g_autoptr(KerfIndex) own = NULL, theirs = NULL;
	g_autoptr(GHashTable) taken = NULL, given = NULL;

	if (!fetch(sync, error))
		return false;
	sync->is_hopeless =
		!(own = kerf_index_read(sync->repository, KERF_HISTORY_REF, NULL, error)) ||
		!(theirs = kerf_index_read(sync->repository, KERF_INCOMING_REF, NULL, error));
	if (sync->is_hopeless)
		return false;
	taken = list_newer(theirs, own);
	given = list_newer(own, theirs);
	sync->given = g_hash_table_size(given);
	if (descends(sync, theirs->tip, own->tip)) {
		sync->taken += g_hash_table_size(taken);
		return !theirs->tip ||
		       succeeds(kerf_repository_ask(sync->repository, error, "update-ref",
						    KERF_HISTORY_REF, theirs->tip, own->tip ?: ""));
	}
	if (!descends(sync, own->tip, theirs->tip) && !merge(sync, own, theirs, taken, error))
		return false;
	sync->taken += g_hash_table_size(taken);
	return push(sync, theirs, error);
}

bool kerf_store_sync(const KerfRepository *repository, const char *remote, unsigned *taken,
		     unsigned *given, GError **error)
{
	Sync sync = { .repository = repository, .remote = remote };
	int lock = kerf_store_lock(repository, error);

	if (lock < 0)
		return false;
	for (unsigned tries = 1;
	     !try_once(&sync, error) && !sync.is_hopeless && tries < KERF_STORE_TRIES; tries++) {
		g_clear_error(error);
		kerf_store_back_off(repository, tries);
	}
	succeeds(kerf_repository_ask(repository, NULL, "update-ref", "-d", KERF_INCOMING_REF));
	close(lock);
	*taken = sync.taken;
	*given = sync.given;
	return !*error;
}
