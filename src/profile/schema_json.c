#include "profile/schema_json.h"

#include "base/error.h"
#include "profile/json_value.h"

/* As in SQLite, which must be able to hold any table. */
#define MAX_COLUMNS 2000

/* In the order of their enums. */
static const char *const type_names[] = { "string", "integer", "number", "boolean", "any", NULL };
static const char *const better_names[] = { "neither", "lower", "higher", NULL };
static const char *const view_names[] = { "table", "flame", "histogram", "curve", "series", NULL };
static const char *const show_names[] = {
	"normal",       "never",   "if-any",        "bare", "where-file", "where-line",
	"where-module", "seconds", "bare-if-known", "bar",  "signed",     "row-unit",
	"significant",  "hash",    "in-full",       NULL,
};
static const char *const role_names[] = { "none", "main", "weight", "module", "exact", NULL };
static const char *const axis_names[] = { "none", "x", "points", "line", NULL };
static const char *const compare_names[] = { "normal", "in-full", "on-request", "never", NULL };

const char *kerf_type_get_name(KerfType type)
{
	return type_names[type];
}

static void add_string(json_object *object, const char *name, const char *text)
{
	if (text)
		json_object_object_add(object, name, json_object_new_string(text));
}

static void add_flag(json_object *object, const char *name, bool flag)
{
	if (flag)
		json_object_object_add(object, name, json_object_new_boolean(true));
}

static json_object *column_to_json(const KerfColumn *column)
{
	json_object *json = json_object_new_object();

	add_string(json, "name", column->name);
	add_string(json, "type", type_names[column->type]);
	add_string(json, "unit", column->unit);
	add_string(json, "better", kerf_better_get_name(column->better));
	add_string(json, "heading", column->heading);
	add_string(json, "show", column->show ? show_names[column->show] : NULL);
	add_flag(json, "additive", column->additive);
	add_string(json, "role", column->role ? role_names[column->role] : NULL);
	add_string(json, "axis", column->axis ? axis_names[column->axis] : NULL);
	return json;
}

json_object *kerf_schema_to_json(const KerfSchema *schema)
{
	json_object *json = json_object_new_object();
	json_object *key = json_object_new_array();
	json_object *columns = json_object_new_array();

	for (size_t i = 0; i < schema->n_columns; i++) {
		if (schema->columns[i].key)
			json_object_array_add(key, json_object_new_string(schema->columns[i].name));
		json_object_array_add(columns, column_to_json(&schema->columns[i]));
	}
	json_object_object_add(json, "key", key);
	add_string(json, "view", view_names[schema->view]);
	add_string(json, "title", schema->title);
	add_flag(json, "on_request", schema->on_request);
	add_string(json, "compare", schema->compare ? compare_names[schema->compare] : NULL);
	json_object_object_add(json, "columns", columns);
	return json;
}

static int find_name(const char *const *names, const char *name)
{
	for (int i = 0; name && names[i]; i++) {
		if (g_str_equal(names[i], name))
			return i;
	}
	return -1;
}

/* Hints are advice: one that this version does not understand is passed over. */
static const char *string_hint(json_object *object, const char *name)
{
	KerfValue value = kerf_value_from_json(json_object_object_get(object, name));

	return value.kind == KERF_VALUE_STRING ? value.string : NULL;
}

static int enum_hint(json_object *object, const char *name, const char *const *names)
{
	int index = find_name(names, string_hint(object, name));

	return MAX(index, 0);
}

static bool flag_hint(json_object *object, const char *name)
{
	return json_object_get_boolean(json_object_object_get(object, name));
}

static KerfColumn *find_column(GArray *columns, const char *name)
{
	for (guint i = 0; i < columns->len; i++) {
		if (g_strcmp0(g_array_index(columns, KerfColumn, i).name, name) == 0)
			return &g_array_index(columns, KerfColumn, i);
	}
	return NULL;
}

static gboolean read_column(json_object *json, GArray *columns, GError **error)
{
	json_object *name, *type, *unit, *better;

	if (!kerf_json_get(json, "name", json_type_string, &name, error) ||
	    !kerf_json_get(json, "type", json_type_string, &type, error) ||
	    !kerf_json_get_optional(json, "unit", json_type_string, &unit, error) ||
	    !kerf_json_get_optional(json, "better", json_type_string, &better, error))
		return FALSE;

	int type_index = find_name(type_names, json_object_get_string(type));
	int better_index = better ? find_name(better_names, json_object_get_string(better)) : 0;

	if (type_index < 0)
		return kerf_fail(error, "\"type\" is not string, integer, number, boolean or any");
	if (better_index < 0)
		return kerf_fail(error, "\"better\" is not lower or higher");
	if (find_column(columns, json_object_get_string(name)))
		return kerf_fail(error, "an earlier column has the same name");

	KerfColumn column = {
		.name = json_object_get_string(name),
		.type = type_index,
		.unit = json_object_get_string(unit),
		.better = better_index,
		.heading = string_hint(json, "heading"),
		.show = enum_hint(json, "show", show_names),
		.additive = flag_hint(json, "additive"),
		.role = enum_hint(json, "role", role_names),
		.axis = enum_hint(json, "axis", axis_names),
	};

	g_array_append_val(columns, column);
	return TRUE;
}

static gboolean read_key(json_object *key, GArray *columns, GError **error)
{
	for (size_t i = 0; i < json_object_array_length(key); i++) {
		const char *name = json_object_get_string(json_object_array_get_idx(key, i));
		KerfColumn *column = find_column(columns, name);

		if (!column || column->key)
			return kerf_fail(error, "entry %zu of \"key\" is repeated or not a column",
					 i + 1);
		column->key = true;
	}
	return TRUE;
}

gboolean kerf_schema_from_json(json_object *json, KerfSchema *schema, GArray *columns,
			       GError **error)
{
	json_object *list, *key;

	if (!kerf_json_get(json, "columns", json_type_array, &list, error) ||
	    !kerf_json_get_optional(json, "key", json_type_array, &key, error))
		return FALSE;

	size_t count = json_object_array_length(list);

	if (count < 1 || count > MAX_COLUMNS)
		return kerf_fail(error, "it has %zu columns, not 1 to %d", count, MAX_COLUMNS);
	for (size_t i = 0; i < count; i++) {
		if (!read_column(json_object_array_get_idx(list, i), columns, error)) {
			g_prefix_error(error, "column %zu: ", i + 1);
			return FALSE;
		}
	}
	schema->columns = (const KerfColumn *)columns->data;
	schema->n_columns = count;
	schema->view = enum_hint(json, "view", view_names);
	schema->title = string_hint(json, "title");
	schema->on_request = flag_hint(json, "on_request");
	schema->compare = enum_hint(json, "compare", compare_names);
	return !key || read_key(key, columns, error);
}

const char *kerf_better_get_name(KerfBetter better)
{
	return better ? better_names[better] : NULL;
}

KerfBetter kerf_better_from_name(const char *name)
{
	return MAX(find_name(better_names, name), KERF_NEITHER);
}
