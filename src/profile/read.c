/* A profile from untrusted JSON. */
#include <inttypes.h>

#include "base/error.h"
#include "base/plain_text.h"
#include "base/text.h"
#include "base/units.h"
#include "profile/file.h"
#include "profile/json_text.h"
#include "profile/json_value.h"
#include "profile/schema_json.h"

#define BOM "\xef\xbb\xbf"
#define MAX_TABLES 1000

/* Rows may leave out their nulls, so the file's size alone does not bound the cells. */
#define MAX_CELLS (KERF_PROFILE_MAX_BYTES / 4)

#define MAKE_IT_AGAIN "make it again with --format json"

static gboolean check_version(json_object *root, GError **error)
{
	json_object *member = json_object_object_get(root, "kerf");
	int64_t version = json_object_get_int64(member);

	if (!json_object_is_type(member, json_type_int))
		return kerf_fail(error, "it is not a Kerf profile" KERF_CAUSE
					"it has no \"kerf\" version number" KERF_FIX
					"give a file that Kerf wrote with --format json");
	if (version != KERF_PROFILE_VERSION)
		return kerf_fail(error,
				 "it has format version %" PRId64
				 ", and this Kerf reads version %d" KERF_FIX
				 "use the Kerf that wrote it",
				 version, KERF_PROFILE_VERSION);
	return TRUE;
}

static gboolean read_row(KerfTable *table, json_object *row, KerfValue *values, GError **error)
{
	const KerfSchema *schema = kerf_table_get_schema(table);
	int found = 0;

	if (!json_object_is_type(row, json_type_object))
		return kerf_fail(error, "it is not an object");
	for (size_t i = 0; i < schema->n_columns; i++) {
		const KerfColumn *column = &schema->columns[i];
		json_object *cell = NULL;

		found += json_object_object_get_ex(row, column->name, &cell);
		values[i] = kerf_value_from_json(cell);
		if (json_object_is_type(cell, json_type_object) ||
		    json_object_is_type(cell, json_type_array) ||
		    !kerf_type_accepts(column->type, values[i]))
			return kerf_fail(error, "\"%s\" is not of the type %s", column->name,
					 kerf_type_get_name(column->type));
	}
	if (found != json_object_object_length(row))
		return kerf_fail(error, "it has a member that is not in the schema");
	kerf_table_add_row(table, values, schema->n_columns);
	return TRUE;
}

static gboolean read_table(KerfProfile *profile, const char *name, json_object *schema_json,
			   json_object *rows, size_t *cells, GError **error)
{
	g_autoptr(GArray) columns = g_array_new(FALSE, FALSE, sizeof(KerfColumn));
	KerfSchema schema = { .name = name };

	if (!schema_json)
		return kerf_fail(error, "it has no schema");
	if (!json_object_is_type(rows, json_type_array))
		return kerf_fail(error, "it is not an array of rows");
	if (!kerf_schema_from_json(schema_json, &schema, columns, error))
		return FALSE;
	*cells += json_object_array_length(rows) * schema.n_columns;
	if (*cells > MAX_CELLS)
		return kerf_fail(error, "the profile has more than %s cells",
				 kerf_format_count(MAX_CELLS).text);

	KerfTable *table = kerf_profile_add_table(profile, &schema);
	g_autofree KerfValue *values = g_new(KerfValue, schema.n_columns);

	for (size_t i = 0; i < json_object_array_length(rows); i++) {
		if (!read_row(table, json_object_array_get_idx(rows, i), values, error)) {
			g_prefix_error(error, "row %zu: ", i + 1);
			return FALSE;
		}
	}
	return TRUE;
}

static gboolean read_tables(KerfProfile *profile, json_object *root, GError **error)
{
	json_object *schemas, *tables;
	size_t cells = 0;

	if (!kerf_json_get(root, "schema", json_type_object, &schemas, error) ||
	    !kerf_json_get(root, "tables", json_type_object, &tables, error))
		return FALSE;
	if (json_object_object_length(tables) > MAX_TABLES)
		return kerf_fail(error, "it has more than %d tables", MAX_TABLES);
	json_object_object_foreach(tables, name, rows)
	{
		if (!read_table(profile, name, json_object_object_get(schemas, name), rows, &cells,
				error)) {
			g_prefix_error(error, "table \"%s\": ", name);
			return FALSE;
		}
	}
	return TRUE;
}

static gboolean read_notes(KerfProfile *profile, json_object *root, GError **error)
{
	json_object *notes;

	if (!kerf_json_get_optional(root, "notes", json_type_array, &notes, error))
		return FALSE;
	for (size_t i = 0; notes && i < json_object_array_length(notes); i++) {
		json_object *note = json_object_array_get_idx(notes, i);

		if (!json_object_is_type(note, json_type_string))
			return kerf_fail(error, "note %zu is not a string", i + 1);
		g_ptr_array_add(profile->notes, g_strdup(json_object_get_string(note)));
	}
	return TRUE;
}

static gboolean read_string(json_object *root, const char *name, char **text, GError **error)
{
	json_object *member;

	if (!kerf_json_get_optional(root, name, json_type_string, &member, error))
		return FALSE;
	*text = g_strdup(json_object_get_string(member));
	return TRUE;
}

static gboolean read_object(json_object *root, const char *name, json_object **object,
			    GError **error)
{
	json_object *member;

	if (!kerf_json_get_optional(root, name, json_type_object, &member, error))
		return FALSE;
	if (member) {
		json_object_put(*object);
		*object = json_object_get(member);
	}
	return TRUE;
}

static KerfProfile *read_members(json_object *root, GError **error)
{
	json_object *kind;

	if (!kerf_json_get(root, "kind", json_type_string, &kind, error))
		return NULL;

	g_autoptr(KerfProfile) profile = kerf_profile_new(json_object_get_string(kind));

	if (!read_string(root, "headline", &profile->headline, error) ||
	    !read_string(root, "subtitle", &profile->subtitle, error) ||
	    !read_string(root, "next", &profile->next, error) ||
	    !read_object(root, "meta", &profile->meta, error) ||
	    !read_object(root, "summary", &profile->summary, error) ||
	    !read_notes(profile, root, error) || !read_tables(profile, root, error))
		return NULL;
	return g_steal_pointer(&profile);
}

static KerfProfile *read_profile(json_object *root, GError **error)
{
	g_autoptr(GError) cause = NULL;
	KerfProfile *profile = read_members(root, &cause);

	if (!profile) {
		/* The cause quotes names from the file. */
		g_autofree char *safe = kerf_text_sanitize(cause->message);

		g_set_error(error, KERF_ERROR, KERF_ERROR_FAILED,
			    "it is damaged" KERF_CAUSE "%s" KERF_FIX MAKE_IT_AGAIN, safe);
	}
	return profile;
}

KerfProfile *kerf_profile_parse(const char *json, size_t size, GError **error)
{
	size_t skip = size >= strlen(BOM) && memcmp(json, BOM, strlen(BOM)) == 0 ? strlen(BOM) : 0;
	json_object *root = NULL;
	KerfProfile *profile = NULL;

	if (size > KERF_PROFILE_MAX_BYTES)
		(void)kerf_fail(error,
				"it is larger than the limit of %s" KERF_FIX
				"save fewer tables with --table",
				kerf_format_bytes(KERF_PROFILE_MAX_BYTES).text);
	else if (kerf_json_parse(json + skip, size - skip, (KerfJsonSyntax){ .fix = MAKE_IT_AGAIN },
				 &root, error) &&
		 check_version(root, error))
		profile = read_profile(root, error);
	json_object_put(root);
	return profile;
}

KerfProfile *kerf_profile_load(const char *path, GError **error)
{
	g_autofree char *text = kerf_plain_text_read(path, KERF_PROFILE_MAX_BYTES, error);
	KerfProfile *profile = text ? kerf_profile_parse(text, strlen(text), error) : NULL;

	if (!profile)
		g_prefix_error(error, "cannot read %s: ", path);
	return profile;
}
