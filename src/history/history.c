#include "history/history.h"

#include "base/error.h"
#include "base/units.h"
#include "exchange/load.h"
#include "history/store/entry.h"
#include "profile/file.h"

static const KerfColumn columns[] = {
	{ "id", .type = KERF_STRING, .key = true },
	{ "commit", .type = KERF_STRING, .show = KERF_SHOW_HASH },
	{ "job", .type = KERF_STRING },
	{ "machine", .type = KERF_STRING },
};
static const KerfSchema schema = { "profiles", KERF_COLUMNS(columns), .title = "Stored profiles",
				   .compare = KERF_COMPARE_NEVER };

static const char *get_text(json_object *object, const char *name)
{
	return json_object_get_string(json_object_object_get(object, name));
}

void kerf_history_list_stored(const GArray *changes, KerfProfile *profile)
{
	KerfTable *table = kerf_profile_get_table(profile, schema.name)
				   ?: kerf_profile_add_table(profile, &schema);
	size_t count;

	for (guint i = 0; i < changes->len; i++) {
		const KerfStoreChange *change = &g_array_index(changes, KerfStoreChange, i);
		json_object *summary = json_tokener_parse(change->summary);

		kerf_table_add(table, kerf_string(change->id),
			       kerf_string(get_text(summary, "commit")),
			       kerf_string(get_text(summary, "job")),
			       kerf_string(get_text(summary, "machine")));
		kerf_profile_set_summary(profile, "id", kerf_string(change->id));
		json_object_put(summary);
	}
	count = kerf_table_count_rows(table);
	kerf_profile_set_summary(profile, "stored", kerf_uint(count));
	kerf_profile_set_headline(profile, "stored %s %s", kerf_format_count(count).text,
				  count == 1 ? "profile" : "profiles");
	kerf_profile_set_next(profile, "kerf history log");
}

KerfProfile *kerf_history_init(const KerfRepository *repository,
			       const KerfHistoryOptions *options G_GNUC_UNUSED, GError **error)
{
	g_autofree char *path = kerf_config_create(repository, error);
	KerfProfile *profile = path ? kerf_profile_new("history") : NULL;

	if (profile) {
		kerf_profile_set_headline(profile, "wrote %s", path);
		kerf_profile_set_next(profile, "put your own commands in it, and then: kerf check");
	}
	return profile;
}

/* A file's name may change with each run, and its tool or its program does not. */
static char *name_job(const KerfProfile *source)
{
	json_object *command = json_object_object_get(source->meta, "command");
	const char *program =
		json_object_is_type(command, json_type_array)
			? json_object_get_string(json_object_array_get_idx(command, 0))
			: NULL;

	return program && g_str_equal(source->kind, "record")
		       ? g_path_get_basename(program)
		       : g_strdup(get_text(source->meta, "tool") ?: source->kind);
}

static bool prepare_file(const char *path, const KerfVersion *version,
			 const KerfHistoryOptions *options, GArray *changes, KerfProfile *profile,
			 GError **error)
{
	g_autoptr(KerfProfile) source =
		kerf_load(KERF_WORDS(path), &(KerfInputOptions){ .tables = KERF_TABLES_UNLESS_LOG },
			  &(KerfReportOptions){ 0 }, error);
	const char *origin =
		source ? get_text(source->meta, "commit") ?: get_text(source->meta, "origin")
		       : NULL;
	g_autofree char *job = source ? name_job(source) : NULL;
	g_autoptr(GString) settings = g_string_new(job);

	if (!source)
		return false;
	if (origin && *origin && !g_str_equal(origin, version->commit) && !options->is_forced)
		return kerf_fail(error,
				 "%s is from another commit" KERF_CAUSE
				 "it was measured at %.10s, not at %s" KERF_FIX
				 "add --commit %.10s" KERF_OR
				 "add --force, to store it for %s all the same",
				 path, origin, version->label, origin, version->label);
	/* Other figures have their command in their names. */
	if (g_str_equal(source->kind, "record"))
		g_string_append_printf(settings, "\n%s\n%s\n%d",
				       get_text(source->meta, "command") ?: "",
				       get_text(source->meta, "sampler") ?: "",
				       kerf_profile_get_summary(source, "allocations").kind);
	if (!kerf_entry_prepare(changes, source, version,
				options->jobs.jobs ? *options->jobs.jobs : job, settings->str))
		kerf_profile_add_note(
			profile,
			"%s has no runs or results, so kerf history log will show no trend for it",
			path);
	return true;
}

KerfProfile *kerf_history_add(const KerfRepository *repository, const KerfHistoryOptions *options,
			      GError **error)
{
	g_autoptr(KerfVersion) version =
		kerf_version_resolve(repository, options->commit ?: "HEAD", error);
	g_autoptr(KerfProfile) profile = kerf_profile_new("history");
	g_autoptr(GArray) changes = kerf_store_changes_new();
	bool is_fine = version;

	for (const char *const *path = options->operands; is_fine && *path; path++)
		is_fine = prepare_file(*path, version, options, changes, profile, error);
	if (!is_fine || !kerf_store_apply(repository, changes, error))
		return NULL;
	kerf_history_list_stored(changes, profile);
	return g_steal_pointer(&profile);
}

KerfProfile *kerf_history_remove(const KerfRepository *repository,
				 const KerfHistoryOptions *options, GError **error)
{
	g_autoptr(GArray) changes = kerf_store_changes_new();
	KerfProfile *profile;

	for (const char *const *prefix = options->operands; *prefix; prefix++) {
		g_autofree char *id = kerf_store_find(repository, *prefix, error);
		KerfStoreChange change = { 0 };

		if (!id)
			return NULL;
		g_strlcpy(change.id, id, sizeof(change.id));
		g_array_append_val(changes, change);
	}
	if (!kerf_store_apply(repository, changes, error))
		return NULL;
	profile = kerf_profile_new("history");
	kerf_profile_set_headline(profile, "removed %u %s", changes->len,
				  changes->len == 1 ? "profile" : "profiles");
	return profile;
}

KerfProfile *kerf_history_show(const KerfRepository *repository, const KerfHistoryOptions *options,
			       GError **error)
{
	g_autofree char *id = kerf_store_find(repository, *options->operands, error);
	g_autoptr(GString) text = id ? kerf_store_get(repository, id, error) : NULL;
	KerfProfile *profile = text ? kerf_profile_parse(text->str, text->len, error) : NULL;

	if (id && !profile)
		g_prefix_error(error, "cannot read the stored profile %s: ", id);
	if (profile)
		g_clear_pointer(&profile->next, g_free);
	return profile;
}

KerfProfile *kerf_history_status(const KerfRepository *repository,
				 const KerfHistoryOptions *options G_GNUC_UNUSED, GError **error)
{
	g_autoptr(KerfProfile) profile = kerf_profile_new("history");
	g_autoptr(GArray) entries = kerf_entries_read(repository, profile, error);
	g_autoptr(KerfVersion) head = kerf_version_resolve(repository, "HEAD", NULL);
	g_autoptr(GError) flaw = NULL;
	g_autoptr(KerfConfig) config = kerf_config_load(repository, NULL, &flaw);
	g_autofree char *machine = kerf_entry_name_machine(NULL);
	KerfTable *table = kerf_profile_add_table(profile, &schema);
	unsigned at_head = 0;

	if (!entries)
		return NULL;
	for (guint i = entries->len; i--;) {
		const KerfEntry *entry = &g_array_index(entries, KerfEntry, i);

		at_head += head && g_str_equal(entry->commit, head->commit);
		kerf_table_add(table, kerf_string(entry->id), kerf_string(entry->commit),
			       kerf_string(entry->job), kerf_string(entry->machine));
	}
	kerf_profile_set_summary(profile, "profiles", kerf_uint(entries->len));
	kerf_profile_set_summary(profile, "profiles_at_head", kerf_uint(at_head));
	kerf_profile_set_headline(profile, "%s %s stored, %u for HEAD",
				  kerf_format_count(entries->len).text,
				  entries->len == 1 ? "profile is" : "profiles are", at_head);
	kerf_profile_set_subtitle(profile, "this machine is %s", machine);
	if (!config)
		kerf_profile_add_note(profile, "%.*s", (int)strcspn(flaw->message, "\n"),
				      flaw->message);
	kerf_profile_set_next(profile, "kerf history %s",
			      at_head  ? "log"
			      : config ? "run"
			      : g_str_has_prefix(flaw->message, KERF_CONFIG_FILE)
				      ? "status   (once that is mended)"
				      : "init");
	return g_steal_pointer(&profile);
}

KerfProfile *kerf_history_sync(const KerfRepository *repository, const KerfHistoryOptions *options,
			       GError **error)
{
	const char *remote = *options->operands ?: "origin";
	unsigned taken, given;
	KerfProfile *profile;

	if (!kerf_store_sync(repository, remote, &taken, &given, error))
		return NULL;
	profile = kerf_profile_new("history");
	kerf_profile_set_summary(profile, "fetched", kerf_uint(taken));
	kerf_profile_set_summary(profile, "pushed", kerf_uint(given));
	kerf_profile_set_headline(profile, "in step with %s: %u fetched, %u pushed", remote, taken,
				  given);
	return profile;
}
