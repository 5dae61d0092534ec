#include "profile/json_value.h"

#include "base/error.h"
#include "base/room.h"
#include "base/text.h"

json_object *kerf_value_to_json(KerfValue value)
{
	switch (value.kind) {
	case KERF_VALUE_BOOL:
		return json_object_new_boolean(value.uint != 0);
	case KERF_VALUE_UINT:
		return json_object_new_uint64(value.uint);
	case KERF_VALUE_NEGATIVE:
		return json_object_new_int64(value.sint);
	case KERF_VALUE_REAL:
		return json_object_new_double(value.real);
	case KERF_VALUE_STRING:
		return json_object_new_string(value.string);
	default:
		return NULL;
	}
}

KerfValue kerf_value_from_json(json_object *json)
{
	switch (json_object_get_type(json)) {
	case json_type_boolean:
		return kerf_bool(json_object_get_boolean(json));
	case json_type_int:
		if (json_object_get_int64(json) < 0)
			return kerf_int(json_object_get_int64(json));
		return kerf_uint(json_object_get_uint64(json));
	case json_type_double:
		return kerf_real(json_object_get_double(json));
	case json_type_string:
		return kerf_string(json_object_get_string(json));
	default:
		return kerf_null();
	}
}

/* Returns what follows the printable ASCII at @text. */
static const char *append_ascii(GString *out, const char *text)
{
	size_t length = kerf_text_span_ascii(text);
	char *end = kerf_room_reserve(out, 2 * length);

	for (size_t i = 0; i < length; i++) {
		if (text[i] == '"' || text[i] == '\\')
			*end++ = '\\';
		*end++ = text[i];
	}
	kerf_room_end_at(out, end);
	return text + length;
}

/* Escapes more than JSON demands, because JSON is often printed on a terminal. */
static void append_string(GString *out, const char *text)
{
	g_string_append_c(out, '"');
	while (*(text = append_ascii(out, text))) {
		gunichar c = g_utf8_get_char_validated(text, -1);

		if (!g_unichar_validate(c)) {
			g_string_append(out, "\ufffd");
			text++;
			continue;
		}
		if (kerf_text_is_control(c))
			g_string_append_printf(out, "\\u%04x", c);
		else
			g_string_append_unichar(out, c);
		text = g_utf8_next_char(text);
	}
	g_string_append_c(out, '"');
}

void kerf_json_append_value(GString *out, KerfValue value)
{
	if (value.kind == KERF_VALUE_STRING)
		append_string(out, value.string);
	else if (value.kind == KERF_VALUE_NULL)
		g_string_append(out, "null");
	else
		kerf_room_end_at(
			out, kerf_value_put(kerf_room_reserve(out, KERF_VALUE_TEXT_SIZE), value));
}

static void append_object(GString *out, json_object *object)
{
	const char *separator = "";

	g_string_append_c(out, '{');
	json_object_object_foreach(object, name, member)
	{
		g_string_append(out, separator);
		append_string(out, name);
		g_string_append(out, ": ");
		kerf_json_append(out, member);
		separator = ", ";
	}
	g_string_append_c(out, '}');
}

static void append_array(GString *out, json_object *array)
{
	g_string_append_c(out, '[');
	for (size_t i = 0; i < json_object_array_length(array); i++) {
		g_string_append(out, i ? ", " : "");
		kerf_json_append(out, json_object_array_get_idx(array, i));
	}
	g_string_append_c(out, ']');
}

void kerf_json_append(GString *out, json_object *json)
{
	if (json_object_is_type(json, json_type_object))
		append_object(out, json);
	else if (json_object_is_type(json, json_type_array))
		append_array(out, json);
	else
		kerf_json_append_value(out, kerf_value_from_json(json));
}

gboolean kerf_json_get_optional(json_object *object, const char *name, json_type type,
				json_object **member, GError **error)
{
	*member = json_object_object_get(object, name);
	if (*member && !json_object_is_type(*member, type))
		return kerf_fail(error, "\"%s\" has the type %s, not %s", name,
				 json_type_to_name(json_object_get_type(*member)),
				 json_type_to_name(type));
	return TRUE;
}

gboolean kerf_json_get(json_object *object, const char *name, json_type type, json_object **member,
		       GError **error)
{
	if (!kerf_json_get_optional(object, name, type, member, error))
		return FALSE;
	return *member || kerf_fail(error, "\"%s\" is missing", name);
}
