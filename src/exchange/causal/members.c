#include "exchange/causal/members.h"

#include "base/error.h"

json_object *kerf_members_parse(const char *text, GError **error)
{
	json_tokener *tokener = json_tokener_new();
	json_object *value;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	value = json_tokener_parse_ex(tokener, text, -1);
	if (!value)
		(void)kerf_fail(error, "it is not valid JSON: %s",
				json_tokener_error_desc(json_tokener_get_error(tokener)));
	json_tokener_free(tokener);
	return value;
}

static json_object *find(json_object *object, const char *key, GError **error)
{
	json_object *member = json_object_object_get(object, key);

	if (!member)
		(void)kerf_fail(error, "\"%s\" is missing", key);
	return member;
}

static bool refuse(json_object *member, const char *key, const char *wanted, GError **error)
{
	g_autoptr(GString) shown = g_string_new(NULL);

	kerf_json_append(shown, member);
	return kerf_fail(error, "\"%s\" is %.40s, not %s", key, shown->str, wanted);
}

json_object *kerf_members_get(json_object *object, const char *key, json_type type, GError **error)
{
	json_object *member;

	return kerf_json_get(object, key, type, &member, error) ? member : NULL;
}

const char *kerf_members_get_text(json_object *object, const char *key, GError **error)
{
	return json_object_get_string(kerf_members_get(object, key, json_type_string, error));
}

bool kerf_members_get_integer(json_object *object, const char *key, KerfValue *value,
			      GError **error)
{
	json_object *member = find(object, key, error);

	*value = kerf_value_from_json(member);
	/* A tool that holds numbers as doubles writes 1e9, or 1.8e19 for a wrapped duration. */
	if (value->kind == KERF_VALUE_REAL && value->real == trunc(value->real))
		*value = value->real < 0 ? kerf_int(-1) : kerf_uint(fmin(value->real, 0x1p63));
	return value->kind == KERF_VALUE_UINT || value->kind == KERF_VALUE_NEGATIVE ||
	       (member && refuse(member, key, "a whole number", error));
}

bool kerf_members_get_count(json_object *object, const char *key, uint64_t *count, GError **error)
{
	KerfValue value;

	if (!kerf_members_get_integer(object, key, &value, error))
		return false;
	*count = value.uint;
	return value.kind == KERF_VALUE_UINT ||
	       refuse(json_object_object_get(object, key), key, "a count", error);
}

bool kerf_members_get_number(json_object *object, const char *key, double min, double max,
			     double *number, GError **error)
{
	json_object *member = find(object, key, error);
	KerfValue value = kerf_value_from_json(member);
	g_autofree char *wanted = NULL;

	*number = kerf_value_to_double(value);
	if (value.kind != KERF_VALUE_BOOL && *number >= min && *number <= max)
		return true;
	wanted = isinf(max) ? g_strdup(min == 0 ? "a number from 0 up" : "a number")
			    : g_strdup_printf("a number from %g to %g", min, max);
	return member && refuse(member, key, wanted, error);
}
