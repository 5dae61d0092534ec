#include "history/store/commit.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define STALE_SECONDS 2
#define BACK_OFF_US 25000

int kerf_store_lock(const KerfRepository *repository, GError **error)
{
	int lock = open(repository->common, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (lock < 0)
		(void)kerf_fail(error, "cannot open %s: %s" KERF_FIX "check its permissions",
				repository->common, g_strerror(errno));
	else
		/* Where a file system has no such locks, git still refuses to lose a commit. */
		TEMP_FAILURE_RETRY(flock(lock, LOCK_EX));
	return lock;
}

void kerf_store_back_off(const KerfRepository *repository, unsigned number)
{
	static const char *const names[] = { KERF_HISTORY_REF ".lock", KERF_INCOMING_REF ".lock" };

	g_usleep((gulong)(g_random_double() * number * BACK_OFF_US + number * BACK_OFF_US / 2.0));
	for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
		g_autofree char *path = g_build_filename(repository->common, names[i], NULL);
		struct stat status;

		if (stat(path, &status) == 0 && status.st_mtime + STALE_SECONDS < time(NULL))
			unlink(path);
	}
}

char *kerf_store_locate(const char *id)
{
	return g_strdup_printf("profiles/%.*s/%s.json", KERF_SHARD_LENGTH, id, id);
}

static void put_file(GString *commands, const char *path, const char *text, size_t size)
{
	g_string_append_printf(commands, "M 100644 inline %s\ndata %zu\n", path, size);
	g_string_append_c(g_string_append_len(commands, text, (gssize)size), '\n');
}

void kerf_commit_set_profile(GString *commands, const char *id, const GString *text,
			     const char *blob)
{
	g_autofree char *path = kerf_store_locate(id);

	if (text)
		put_file(commands, path, text->str, text->len);
	else if (blob)
		g_string_append_printf(commands, "M 100644 %s %s\n", blob, path);
	else
		g_string_append_printf(commands, "D %s\n", path);
}

static void put_shards(GString *commands, const KerfIndex *index, GHashTable *changed)
{
	g_autoptr(GHashTable) shards = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GList) keys =
		g_list_sort(g_hash_table_get_keys(index->lines), (GCompareFunc)strcmp);
	GHashTableIter all;
	gpointer key;

	for (g_hash_table_iter_init(&all, changed); g_hash_table_iter_next(&all, &key, NULL);)
		g_hash_table_add(shards, g_strndup(key, KERF_SHARD_LENGTH));
	for (const GList *at = keys; at;) {
		g_autofree char *shard = g_strndup(at->data, KERF_SHARD_LENGTH),
				*path = g_strconcat("index/", shard, NULL);
		g_autoptr(GString) text = g_string_new(NULL);

		for (; at && g_str_has_prefix(at->data, shard); at = at->next)
			g_string_append_c(
				g_string_append(text, g_hash_table_lookup(index->lines, at->data)),
				'\n');
		if (g_hash_table_contains(shards, shard))
			put_file(commands, path, text->str, text->len);
	}
}

bool kerf_commit_write(const KerfRepository *repository, const KerfIndex *index,
		       GHashTable *changed, const GString *commands, const char *merged,
		       GError **error)
{
	const char *message = merged ? "Merge histories\n" : "Change the stored profiles\n";
	g_autoptr(GString) input = g_string_new(NULL), said = NULL;
	KerfGitCall call = kerf_repository_call(repository);

	g_string_printf(input,
			"commit " KERF_HISTORY_REF "\ncommitter Kerf <> %" G_GINT64_FORMAT
			" +0000\ndata %zu\n%s",
			g_get_real_time() / G_USEC_PER_SEC, strlen(message), message);
	if (index->tip)
		g_string_append_printf(input, "from %s\n", index->tip);
	if (merged)
		g_string_append_printf(input, "merge %s\n", merged);
	put_file(input, "format", KERF_HISTORY_VERSION "\n", strlen(KERF_HISTORY_VERSION "\n"));
	g_string_append_len(input, commands->str, (gssize)commands->len);
	put_shards(input, index, changed);
	call.input = input;
	said = kerf_git_run(call, KERF_WORDS("fast-import", "--quiet"), error);
	return said;
}
