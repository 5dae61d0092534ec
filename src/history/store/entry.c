#include "history/store/entry.h"

#include "profile/file.h"
#include "profile/json_value.h"
#include "target/machine.h"

#define DIGEST_LENGTH 8

static const char *get_text(json_object *object, const char *name)
{
	json_object *member = json_object_object_get(object, name);

	return json_object_is_type(member, json_type_string) ? json_object_get_string(member)
							     : NULL;
}

static void entry_clear(gpointer entry)
{
	json_object_put(((KerfEntry *)entry)->json);
}

static int compare_stamps(gconstpointer a, gconstpointer b)
{
	const KerfEntry *first = a, *second = b;

	return (first->stamp > second->stamp) - (first->stamp < second->stamp)
		       ?: strcmp(first->id, second->id);
}

static bool parse(const char *line, json_tokener *tokener, GArray *entries)
{
	KerfEntry entry = { 0 };
	const char *text = kerf_index_split(line, &entry.stamp);

	if (!text || g_str_equal(text, KERF_REMOVED))
		return text;
	json_tokener_reset(tokener);
	g_strlcpy(entry.id, line, sizeof(entry.id));
	entry.json = json_tokener_parse_ex(tokener, text, -1);
	entry.commit = get_text(entry.json, "commit");
	entry.job = get_text(entry.json, "job");
	entry.machine = get_text(entry.json, "machine");
	entry.settings = get_text(entry.json, "settings");
	entry.commit_time = json_object_get_int64(json_object_object_get(entry.json, "time"));
	entry.figures = json_object_object_get(entry.json, "figures");
	if (entry.commit && entry.job && entry.machine && entry.settings &&
	    json_object_is_type(entry.figures, json_type_array))
		return g_array_append_val(entries, entry);
	entry_clear(&entry);
	return false;
}

GArray *kerf_entries_read(const KerfRepository *repository, KerfProfile *profile, GError **error)
{
	g_autoptr(KerfIndex) index = kerf_index_read(repository, KERF_HISTORY_REF, NULL, error);
	json_tokener *tokener;
	unsigned damaged = 0;
	GHashTableIter all;
	GArray *entries;
	gpointer line;

	if (!index)
		return NULL;
	tokener = json_tokener_new();
	entries = g_array_new(FALSE, FALSE, sizeof(KerfEntry));
	g_array_set_clear_func(entries, entry_clear);
	for (g_hash_table_iter_init(&all, index->lines); g_hash_table_iter_next(&all, NULL, &line);)
		damaged += !parse(line, tokener, entries);
	json_tokener_free(tokener);
	g_array_sort(entries, compare_stamps);
	if (damaged)
		kerf_profile_add_note(profile,
				      "%u lines in the index of " KERF_HISTORY_REF
				      " are damaged, and were passed over",
				      damaged);
	return entries;
}

char *kerf_entry_digest(const char *text)
{
	char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, text, -1);

	digest[DIGEST_LENGTH] = 0;
	return digest;
}

/* Without the host's name, which changes with each run of a CI job. */
char *kerf_entry_name_machine(json_object *meta)
{
	json_object *given = json_object_object_get(meta, "machine");
	json_object *machine =
		get_text(given, "cpu") ? json_object_get(given) : kerf_machine_describe();
	const char *chosen = g_getenv("KERF_MACHINE");
	char *name = chosen && *chosen
			     ? g_strdup(chosen)
			     : g_strdup_printf(
				       "%d × %s",
				       json_object_get_int(json_object_object_get(machine, "cpus")),
				       get_text(machine, "cpu") ?: "unknown CPU");

	json_object_put(machine);
	return name;
}

KerfFigures *kerf_entry_get_figures(const KerfEntry *entry)
{
	KerfFigures *figures = kerf_figures_new();

	for (size_t i = 0; i < json_object_array_length(entry->figures); i++) {
		json_object *figure = json_object_array_get_idx(entry->figures, i);
		KerfValue parts[5] = { 0 };

		for (size_t k = 0;
		     json_object_is_type(figure, json_type_array) && k < G_N_ELEMENTS(parts); k++)
			parts[k] = kerf_value_from_json(json_object_array_get_idx(figure, k));
		if (parts[0].kind == KERF_VALUE_STRING && parts[1].kind == KERF_VALUE_STRING)
			kerf_figures_add(figures, parts[0].string, parts[1].string,
					 kerf_value_to_double(parts[4]));
	}
	return figures;
}

static void append_values(GString *line, const char *const *before, const KerfValue *values)
{
	for (; *before; before++, values++)
		kerf_json_append_value(g_string_append(line, *before), *values);
}

GString *kerf_entry_serialize(const KerfProfile *profile)
{
	g_autofree char *text = NULL;
	size_t size = 0;
	FILE *out = open_memstream(&text, &size);

	if (!out)
		g_error("out of memory");
	kerf_profile_write_json(profile, profile->tables, out);
	fclose(out);
	return g_string_new_len(text, (gssize)size);
}

void kerf_entry_prepare_figures(GArray *changes, const KerfProfile *profile,
				const KerfFigures *figures, KerfEntryPlace place)
{
	g_autofree char *digest = kerf_entry_digest(place.settings);
	g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
	GString *line = g_string_new(NULL);
	KerfStoreChange change = { .profile = kerf_entry_serialize(profile) };

	append_values(line,
		      KERF_WORDS("{\"commit\":", ",\"time\":", ",\"job\":", ",\"machine\":",
				 ",\"settings\":"),
		      (KerfValue[]){ kerf_string(place.version->commit),
				     kerf_int(place.version->time), kerf_string(place.job),
				     kerf_string(place.machine), kerf_string(digest) });
	g_string_append(line, ",\"figures\":[");
	for (guint i = 0; i < figures->all->len; i++) {
		const KerfFigure *figure = figures->all->pdata[i];

		append_values(line, KERF_WORDS(i ? "],[" : "[", ",", ",", ",", ","),
			      (KerfValue[]){ kerf_string(figure->name), kerf_string(figure->metric),
					     kerf_string(figure->unit),
					     kerf_string(kerf_better_get_name(figure->better)),
					     kerf_real(kerf_figure_get_median(figure)) });
	}
	g_string_append(line, figures->all->len ? "]]}" : "]}");
	g_checksum_update(sum, (const guchar *)line->str, (gssize)line->len);
	g_checksum_update(sum, (const guchar *)change.profile->str, (gssize)change.profile->len);
	g_strlcpy(change.id, g_checksum_get_string(sum), sizeof(change.id));
	change.summary = g_string_free(line, FALSE);
	g_array_append_val(changes, change);
}

unsigned kerf_entry_prepare(GArray *changes, const KerfProfile *profile, const KerfVersion *version,
			    const char *job, const char *settings)
{
	g_autoptr(KerfFigures) figures = kerf_figures_read(profile);
	g_autofree char *machine = kerf_entry_name_machine(profile->meta);

	kerf_entry_prepare_figures(changes, profile, figures,
				   (KerfEntryPlace){ version, job, settings, machine });
	return figures->all->len;
}
