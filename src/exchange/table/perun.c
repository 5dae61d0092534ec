/* A file's envelope, and the two layouts of its resources. */
#include "exchange/table/perun.h"

#include "base/error.h"
#include "base/text.h"
#include "base/units.h"
#include "exchange/causal/members.h"
#include "exchange/table/perun_fields.h"
#include "exchange/table/perun_models.h"
#include "profile/cells.h"
#include "profile/json_text.h"

/* Every integer with fewer fits in 64 bits. */
#define LONG_DIGITS 19

struct KerfPerun {
	KerfProfile *profile;
	KerfDraft *resources;
	json_object *models; /* an array */
	GHashTable *units;
	bool lacks_leaf; /* in the traces of the file being read */
};

bool kerf_perun_recognise(const char *start)
{
	return g_regex_match_simple(
		"^\\s*\\{.*\"(collector_info|resource_type_map|postprocessors)\"\\s*:", start,
		G_REGEX_DOTALL, 0);
}

KerfPerun *kerf_perun_new(KerfProfile *profile)
{
	KerfPerun *perun = g_new0(KerfPerun, 1);

	perun->profile = profile;
	perun->resources = kerf_draft_new();
	perun->models = json_object_new_array();
	perun->units = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	kerf_draft_get_column(perun->resources, "uid")->key = true;
	kerf_draft_get_column(perun->resources, "amount")->type = KERF_NUMBER;
	kerf_draft_get_column(perun->resources, "amount")->better = KERF_LOWER;
	kerf_draft_get_column(perun->resources, "snapshot")->type = KERF_INTEGER;
	kerf_draft_get_column(perun->resources, "snapshot")->show = KERF_SHOW_BARE;
	return perun;
}

void kerf_perun_free(KerfPerun *perun)
{
	if (!perun)
		return;
	kerf_draft_free(perun->resources);
	json_object_put(perun->models);
	g_hash_table_unref(perun->units);
	g_free(perun);
}

static bool fits_64_bits(const char *digits, bool is_negative)
{
	g_autofree char *number = g_strndup(digits, strspn(digits, "0123456789"));

	return g_ascii_string_to_unsigned(number, 10, 0, is_negative ? INT64_MAX : UINT64_MAX, NULL,
					  NULL);
}

/* Python's integers have no bound, and json-c would clamp them. As reals they keep their size. */
static char *widen_integers(const char *text)
{
	GString *widened = g_string_sized_new(strlen(text));
	bool is_quoted = false;

	for (const char *rest = text; *rest;) {
		size_t digits = is_quoted ? 0 : strspn(rest, "0123456789");
		size_t length = digits ?: *rest == '\\' && rest[1] ? 2 : 1;

		is_quoted ^= *rest == '"';
		g_string_append_len(widened, rest, (gssize)length);
		if (digits >= LONG_DIGITS && rest > text && rest[-1] != '.' &&
		    !strchr(".eE", rest[digits]) && !fits_64_bits(rest, rest[-1] == '-'))
			g_string_append(widened, ".0");
		rest += length;
	}
	return g_string_free(widened, FALSE);
}

static size_t count_items(json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static bool add_rows(KerfPerun *perun, json_object *container, json_object *rows, size_t snapshot,
		     GError **error)
{
	for (size_t i = 0; i < count_items(rows); i++) {
		json_object *row = json_object_array_get_idx(rows, i);
		json_object *time = json_object_object_get(container, "time");

		if (!json_object_is_type(row, json_type_object))
			return kerf_fail(error, "resource %zu is not an object", i + 1);
		if (time && !json_object_object_get(row, "time"))
			json_object_object_add(row, "time", json_object_get(time));
		if (!kerf_perun_add_resource(perun->resources, row, snapshot, perun->lacks_leaf,
					     error))
			return false;
	}
	return true;
}

static bool add_models(KerfPerun *perun, json_object *container, GError **error)
{
	json_object *models;

	if (!kerf_json_get_optional(container, "models", json_type_array, &models, error))
		return false;
	for (size_t i = 0; i < count_items(models); i++) {
		json_object *model = json_object_array_get_idx(models, i);

		if (!json_object_is_type(model, json_type_object))
			return kerf_fail(error, "model %zu is not an object", i + 1);
		json_object_array_add(perun->models, json_object_get(model));
	}
	return true;
}

static bool read_rows(KerfPerun *perun, json_object *root, GError **error)
{
	json_object *snapshots, *global, *rows;

	if (!kerf_json_get_optional(root, "snapshots", json_type_array, &snapshots, error) ||
	    !kerf_json_get_optional(root, "global", json_type_object, &global, error))
		return false;
	for (size_t i = 0; i < count_items(snapshots); i++) {
		json_object *snapshot = json_object_array_get_idx(snapshots, i);

		if (!kerf_json_get(snapshot, "resources", json_type_array, &rows, error) ||
		    !add_rows(perun, snapshot, rows, i, error) ||
		    !add_models(perun, snapshot, error)) {
			g_prefix_error(error, "snapshot %zu: ", i);
			return false;
		}
	}
	/* What is global comes after the last snapshot. */
	return !global ||
	       (kerf_json_get_optional(global, "resources", json_type_array, &rows, error) &&
		add_rows(perun, global, rows, count_items(snapshots), error) &&
		add_models(perun, global, error));
}

static bool count_rows(json_object *columns, size_t *count, GError **error)
{
	const char *first = NULL;

	/* All its fields are shared. */
	*count = 1;
	json_object_object_foreach(columns, name, cells)
	{
		if (!json_object_is_type(cells, json_type_array))
			return kerf_fail(error, "\"%s\" is not an array", name);
		if (first && count_items(cells) != *count)
			return kerf_fail(error, "\"%s\" has %zu values, and \"%s\" has %zu", first,
					 *count, name, count_items(cells));
		first = first ?: name;
		*count = count_items(cells);
	}
	return true;
}

/* @shared takes each row's own fields in turn. */
static bool read_group(KerfPerun *perun, json_object *shared, json_object *columns, GError **error)
{
	size_t count;

	if (!json_object_is_type(shared, json_type_object))
		return kerf_fail(error, "it has no object in \"resource_type_map\"");
	if (!json_object_is_type(columns, json_type_object))
		return kerf_fail(error, "it is not an object");
	if (!count_rows(columns, &count, error))
		return false;
	for (size_t i = 0; i < count; i++) {
		json_object_object_foreach(columns, name, cells) json_object_object_add(
			shared, name, json_object_get(json_object_array_get_idx(cells, i)));
		if (!kerf_perun_add_resource(perun->resources, shared, 0, perun->lacks_leaf, error))
			return false;
	}
	return true;
}

static bool read_columns(KerfPerun *perun, json_object *root, GError **error)
{
	json_object *groups = json_object_object_get(root, "resources");
	json_object *shared = json_object_object_get(root, "resource_type_map");

	if (json_object_is_type(groups, json_type_array))
		return add_rows(perun, NULL, groups, 0, error);
	if (!kerf_json_get_optional(root, "resources", json_type_object, &groups, error))
		return false;
	if (!groups)
		return true;
	json_object_object_foreach(groups, key, columns)
	{
		if (!read_group(perun, json_object_object_get(shared, key), columns, error)) {
			g_prefix_error(error, "resources \"%s\": ", key);
			return false;
		}
	}
	return true;
}

static const char *get_text(json_object *object, const char *name)
{
	return kerf_members_get_text(object, name, NULL) ?: "";
}

static void read_envelope(KerfPerun *perun, json_object *root)
{
	static const char *const kept[] = { "origin", "header", "collector_info", "postprocessors",
					    "machine" };
	json_object *header = json_object_object_get(root, "header");
	json_object *units = kerf_members_get(header, "units", json_type_object, NULL);
	const char *collector = get_text(json_object_object_get(root, "collector_info"), "name");
	json_object *envelope = json_object_new_object();

	for (size_t i = 0; i < G_N_ELEMENTS(kept); i++)
		json_object_object_add(envelope, kept[i],
				       json_object_get(json_object_object_get(root, kept[i])));
	kerf_profile_set_meta(perun->profile, "perun", envelope);
	kerf_profile_set_subtitle(perun->profile, "%s %s   from Perun's collector %s",
				  get_text(header, "cmd"), get_text(header, "workload"), collector);
	perun->lacks_leaf = g_str_equal(collector, "kperf");
	if (!units)
		return;
	json_object_object_foreach(units, type, unit)
	{
		(void)type;
		if (json_object_is_type(unit, json_type_string))
			g_hash_table_add(perun->units, g_strdup(json_object_get_string(unit)));
	}
}

static bool has_envelope(json_object *root)
{
	static const char *const members[] = { "header", "resources", "global", "snapshots" };

	for (size_t i = 0; i < G_N_ELEMENTS(members); i++)
		if (json_object_object_get(root, members[i]))
			return true;
	return false;
}

bool kerf_perun_read(KerfPerun *perun, const char *text, GError **error)
{
	g_autofree char *widened = widen_integers(text), *safe = NULL;
	g_autoptr(GError) cause = NULL;
	KerfJsonSyntax syntax = {
		.fix = "give the whole .perf file, as Perun wrote it into .perun/jobs"
	};
	g_autoptr(json_object) root = NULL;

	if (!kerf_json_parse(widened, strlen(widened), syntax, &root, error))
		return false;
	if (!has_envelope(root))
		return kerf_fail(error, "it is not a profile of Perun's or of Kerf's" KERF_CAUSE
					"it has no \"header\" and no \"resources\"" KERF_FIX
					"give a .perf file, or CSV");
	read_envelope(perun, root);
	if (read_rows(perun, root, &cause) && read_columns(perun, root, &cause) &&
	    add_models(perun, root, &cause))
		return true;
	if (strstr(cause->message, KERF_FIX))
		return kerf_fail(error, "%s", cause->message);
	safe = kerf_text_sanitize(cause->message);
	return kerf_fail(error,
			 "it is not a valid profile of Perun's" KERF_CAUSE "%s" KERF_FIX
			 "collect it again",
			 safe);
}

static const char *find_unit(const KerfPerun *perun)
{
	g_autofree const char **units =
		(const char **)g_hash_table_get_keys_as_array(perun->units, NULL);

	if (g_hash_table_size(perun->units) != 1)
		return NULL;
	return g_str_equal(*units, "B") ? "bytes" : *units;
}

void kerf_perun_finish(KerfPerun *perun)
{
	KerfProfile *profile = perun->profile;
	const char *unit = find_unit(perun);
	size_t n_models = count_items(perun->models), count;
	const KerfTable *resources;

	kerf_draft_get_column(perun->resources, "amount")->unit = unit;
	resources = kerf_draft_finish(perun->resources,
				      (KerfSchema){ "resources", .title = "Resources",
						    .on_request = true,
						    .compare = KERF_COMPARE_ON_REQUEST },
				      profile);
	count = kerf_table_count_rows(resources);
	kerf_perun_add_models(profile, perun->models);
	kerf_perun_add_totals(profile, resources, unit);
	kerf_profile_set_headline(profile, "%s %s and %s %s", kerf_format_count(count).text,
				  count == 1 ? "resource" : "resources",
				  kerf_format_count(n_models).text,
				  n_models == 1 ? "model" : "models");
	kerf_profile_set_summary(profile, "resources", kerf_uint(count));
	kerf_profile_set_summary(profile, "models", kerf_uint(n_models));
	if (g_hash_table_size(perun->units) > 1)
		kerf_profile_add_note(profile,
				      "the amounts are in several units; their type tells which");
}
