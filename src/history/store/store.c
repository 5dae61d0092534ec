#include <unistd.h>

#include "base/error.h"
#include "history/store/commit.h"

#define SHARD_COUNT 256
#define HEX_DIGITS "0123456789abcdef"
#define LEAST_PREFIX 4

void kerf_index_free(KerfIndex *index)
{
	if (!index)
		return;
	g_free(index->tip);
	g_hash_table_unref(index->lines);
	g_free(index);
}

const char *kerf_index_split(const char *line, int64_t *stamp)
{
	char *end = NULL;
	int64_t number = strspn(line, HEX_DIGITS) == KERF_ID_LENGTH && line[KERF_ID_LENGTH] == ' '
				 ? g_ascii_strtoll(line + KERF_ID_LENGTH, &end, 10)
				 : 0;

	if (stamp)
		*stamp = number;
	return number > 0 && number < G_MAXINT64 && *end == ' ' ? end + 1 : NULL;
}

/* Steps over one of git cat-file's answers. Returns its text, which is empty for a missing file. */
static char *take_blob(const GString *output, size_t *offset)
{
	char *header = output->str + *offset, *end = memchr(header, '\n', output->len - *offset),
	     *text;
	size_t size;

	if (!end)
		return output->str + output->len;
	*end = 0;
	*offset = end + 1 - output->str;
	if (g_str_has_suffix(header, " missing"))
		return end;
	text = end + 1;
	size = g_ascii_strtoull(strrchr(header, ' ') ?: header, NULL, 10);
	size = MIN(size, output->len - *offset);
	text[size] = 0;
	*offset = MIN(*offset + size + 1, output->len);
	return text;
}

static void add_lines(KerfIndex *index, const char *shard, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));)
		if (*line)
			g_hash_table_insert(index->lines,
					    kerf_index_split(line, NULL) &&
							    g_str_has_prefix(line, shard)
						    ? g_strndup(line, KERF_ID_LENGTH)
						    : g_strconcat(shard, "?", line, NULL),
					    g_strdup(line));
}

static GStrv list_shards(const char *const *ids)
{
	g_autoptr(GStrvBuilder) shards = g_strv_builder_new();

	for (unsigned number = 0; number < SHARD_COUNT; number++) {
		char shard[KERF_SHARD_LENGTH + 1];
		const char *const *id = ids;

		g_snprintf(shard, sizeof(shard), "%02x", number);
		while (id && *id && !g_str_has_prefix(*id, shard))
			id++;
		if (!id || *id)
			g_strv_builder_add(shards, shard);
	}
	return g_strv_builder_end(shards);
}

KerfIndex *kerf_index_read(const KerfRepository *repository, const char *ref,
			   const char *const *ids, GError **error)
{
	g_autoptr(KerfIndex) index = g_new(KerfIndex, 1);
	g_auto(GStrv) shards = list_shards(ids);
	g_autoptr(GString) input = g_string_new(NULL), output = NULL;
	KerfGitCall call = kerf_repository_call(repository);
	size_t offset = 0;
	const char *version;

	*index = (KerfIndex){ kerf_repository_ask(repository, error, "for-each-ref",
						  "--format=%(objectname)", ref),
			      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free) };
	if (!index->tip)
		return NULL;
	if (!*index->tip) {
		g_clear_pointer(&index->tip, g_free);
		return g_steal_pointer(&index);
	}
	g_string_printf(input, "%s:format\n", index->tip);
	for (char **shard = shards; *shard; shard++)
		g_string_append_printf(input, "%s:index/%s\n", index->tip, *shard);
	call.input = input;
	if (!(output = kerf_git_run(call, KERF_WORDS("cat-file", "--batch", "--buffer"), error)))
		return NULL;
	version = g_strchomp(take_blob(output, &offset));
	if (!g_str_equal(version, KERF_HISTORY_VERSION)) {
		(void)kerf_fail(error,
				"%s has format version \"%.20s\", and this Kerf reads "
				"version " KERF_HISTORY_VERSION KERF_FIX
				"use the Kerf that made it, or a later one",
				ref, version);
		return NULL;
	}
	for (char **shard = shards; *shard; shard++)
		add_lines(index, *shard, take_blob(output, &offset));
	return g_steal_pointer(&index);
}

char *kerf_store_find(const KerfRepository *repository, const char *prefix, GError **error)
{
	g_autoptr(KerfIndex) index =
		kerf_index_read(repository, KERF_HISTORY_REF, KERF_WORDS(prefix), error);
	const char *found = NULL;
	unsigned count = 0;
	GHashTableIter all;
	gpointer id, line;

	if (!index)
		return NULL;
	for (g_hash_table_iter_init(&all, index->lines);
	     g_hash_table_iter_next(&all, &id, &line);) {
		if (strlen(prefix) >= LEAST_PREFIX && g_str_has_prefix(id, prefix) &&
		    !strchr(id, '?') && !g_str_equal(kerf_index_split(line, NULL), KERF_REMOVED)) {
			found = id;
			count++;
		}
	}
	if (count != 1)
		(void)kerf_fail(
			error,
			"%s stored profile has an id that starts with %s" KERF_FIX
			"give %d or more digits of one that kerf history status --all lists",
			count ? "more than one" : "no", prefix, LEAST_PREFIX);
	return count == 1 ? g_strdup(found) : NULL;
}

GString *kerf_store_get(const KerfRepository *repository, const char *id, GError **error)
{
	g_autofree char *path = kerf_store_locate(id),
			*name = g_strconcat(KERF_HISTORY_REF ":", path, NULL);

	return kerf_git_run(kerf_repository_call(repository), KERF_WORDS("cat-file", "blob", name),
			    error);
}

static void change_clear(gpointer data)
{
	KerfStoreChange *change = data;

	g_free(change->summary);
	if (change->profile)
		g_string_free(change->profile, TRUE);
}

GArray *kerf_store_changes_new(void)
{
	GArray *changes = g_array_new(FALSE, FALSE, sizeof(KerfStoreChange));

	g_array_set_clear_func(changes, change_clear);
	return changes;
}

static bool try_changes(const KerfRepository *repository, KerfIndex *index, const GArray *changes,
			GError **error)
{
	g_autoptr(GHashTable) changed = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GString) commands = g_string_new(NULL);
	int64_t now = g_get_real_time();

	for (guint i = 0; i < changes->len; i++) {
		KerfStoreChange *change = &g_array_index(changes, KerfStoreChange, i);
		const char *summary = change->summary ?: KERF_REMOVED;
		int64_t stamp;

		if (!g_strcmp0(kerf_index_split(g_hash_table_lookup(index->lines, change->id) ?: "",
						&stamp),
			       summary))
			continue;
		/* Another machine's clock may be ahead. */
		g_hash_table_insert(index->lines, g_strdup(change->id),
				    g_strdup_printf("%s %" G_GINT64_FORMAT " %s", change->id,
						    MAX(now + i, stamp + 1), summary));
		g_hash_table_add(changed, change->id);
		kerf_commit_set_profile(commands, change->id, change->profile, NULL);
	}
	return !commands->len ||
	       kerf_commit_write(repository, index, changed, commands, NULL, error);
}

bool kerf_store_apply(const KerfRepository *repository, const GArray *changes, GError **error)
{
	g_autofree const char **ids = g_new0(const char *, changes->len + 1);
	int lock = kerf_store_lock(repository, error);
	bool is_done = false;

	for (guint i = 0; i < changes->len; i++)
		ids[i] = g_array_index(changes, KerfStoreChange, i).id;
	for (unsigned tries = 1; lock >= 0 && !is_done; tries++) {
		g_autoptr(KerfIndex) index =
			kerf_index_read(repository, KERF_HISTORY_REF, ids, error);

		is_done = index && try_changes(repository, index, changes,
					       tries == KERF_STORE_TRIES ? error : NULL);
		if (is_done || !index || tries == KERF_STORE_TRIES)
			break;
		kerf_store_back_off(repository, tries);
	}
	close(lock);
	return is_done;
}
