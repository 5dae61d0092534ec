/* An event log as JSON objects: one to a line, spread over lines, or in one array. */
#include <json.h>

#include "base/error.h"
#include "base/plain_text.h"
#include "exchange/log/syntax.h"

#define MAX_OBJECT_BYTES (1 << 20)
#define MAX_DEPTH 32
#define SPACE " \t\r\n"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_object, json_object_put)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_tokener, json_tokener_free)

typedef struct {
	KerfRows *rows;
	GHashTable *columns;     /* their numbers, plus one, by path */
	GString *path;           /* of the member at hand: its keys, each after a newline */
	const char *start, *end; /* the object's text */
	KerfRowHead head;
} Reader;

static bool is_key(const char *key, const char *name)
{
	return g_ascii_strcasecmp(key, name) == 0;
}

static json_object *parse_object(json_tokener *tokener, const char *text, size_t size,
				 GError **error)
{
	json_object *object = NULL;
	enum json_tokener_error flaw;

	json_tokener_reset(tokener);
	if (*text == '{')
		object = json_tokener_parse_ex(tokener, text, (int)MIN(size, MAX_OBJECT_BYTES));
	flaw = json_tokener_get_error(tokener);
	if (object)
		return object;
	if (flaw == json_tokener_error_depth)
		(void)kerf_fail(error,
				"it is nested deeper than the limit of %d" KERF_FIX "flatten it",
				MAX_DEPTH);
	else if (flaw == json_tokener_continue && size > MAX_OBJECT_BYTES)
		(void)kerf_fail(error, "it is longer than the limit of 1 MiB" KERF_FIX
				       "shorten it, or close its quote");
	else
		(void)kerf_fail(error,
				"it is not a JSON object" KERF_CAUSE "%s" KERF_FIX
				"mend or remove that line",
				flaw == json_tokener_success ? "it does not start with {"
				: flaw == json_tokener_continue
					? "the file ends in the middle of it"
					: json_tokener_error_desc(flaw));
	return NULL;
}

bool kerf_log_is_json(const char *start)
{
	const char *text = strchr(start, '{');
	g_autoptr(json_tokener) tokener = json_tokener_new_ex(MAX_DEPTH + 1);
	g_autoptr(json_object) object = parse_object(tokener, text, strlen(text), NULL);
	bool has_time = false, has_name = false;
	json_object_iter member;

	if (!object)
		return false;
	json_object_object_foreachC(object, member)
	{
		has_time |= is_key(member.key, "time");
		has_name |= is_key(member.key, "name");
	}
	return has_time && has_name;
}

/* json-c keeps a decimal's own digits, but silently clamps an integer. */
static const char *get_text(const Reader *reader, json_object *value, const char *key,
			    GError **error)
{
	const char *text =
		json_object_is_type(value, json_type_string)
			? json_object_get_string(value)
			: json_object_to_json_string_ext(
				  value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE);
	bool is_extreme = json_object_is_type(value, json_type_int) &&
			  (json_object_get_uint64(value) == UINT64_MAX ||
			   json_object_get_int64(value) == INT64_MIN);

	if (is_extreme && !memmem(reader->start, reader->end - reader->start, text, strlen(text))) {
		(void)kerf_fail(error,
				"\"%s\" is an integer of more than 64 bits" KERF_FIX
				"write it in quotes",
				key);
		return NULL;
	}
	if (json_object_is_type(value, json_type_string) &&
	    strlen(text) != (size_t)json_object_get_string_len(value)) {
		(void)kerf_fail(error,
				"\"%s\" holds \\u0000, which would end a string in CTF" KERF_FIX
				"remove or escape it",
				key);
		return NULL;
	}
	return text;
}

static int find_column(Reader *reader, GError **error)
{
	int column = GPOINTER_TO_INT(g_hash_table_lookup(reader->columns, reader->path->str)) - 1;
	g_autofree char *name = NULL;

	if (column >= 0)
		return column;
	name = g_strdelimit(g_strdup(reader->path->str + 1), "\n", '_');
	column = kerf_rows_add_column(reader->rows, name, error);
	g_hash_table_insert(reader->columns, g_strdup(reader->path->str),
			    GINT_TO_POINTER(column + 1));
	return column;
}

static bool add_scalar(Reader *reader, json_object *value, const char *key, GError **error)
{
	const char *text = get_text(reader, value, key, error);
	int column = text ? find_column(reader, error) : -1;
	KerfScalarTraits traits = json_object_is_type(value, json_type_boolean)
					  ? KERF_SCALAR_BOOLEAN
					  : KERF_SCALAR_TEXT;

	if (column < 0)
		return false;
	if (json_object_is_type(value, json_type_int) ||
	    json_object_is_type(value, json_type_double))
		traits = kerf_scalar_classify(text, KERF_COMMA_TEXT);
	kerf_rows_add_cell(reader->rows, column, text, traits);
	return true;
}

/* An object's members become fields of their own. An array stays JSON, in a string. */
static bool add_member(Reader *reader, const char *key, json_object *value, GError **error)
{
	size_t length = reader->path->len;
	json_object_iter member;

	if (!value)
		return true;
	g_string_append(g_string_append_c(reader->path, '\n'), key);
	g_strdelimit(reader->path->str + length + 1, "\n", '\r');
	if (json_object_is_type(value, json_type_object)) {
		json_object_object_foreachC(value, member)
		{
			if (!add_member(reader, member.key, member.val, error))
				return false;
		}
	} else if (!add_scalar(reader, value, key, error)) {
		return false;
	}
	g_string_truncate(reader->path, length);
	return true;
}

static const char **find_role(KerfRowHead *head, const char *key)
{
	return is_key(key, "time")     ? &head->time
	       : is_key(key, "name")   ? &head->name
	       : is_key(key, "stream") ? &head->stream
				       : NULL;
}

static bool add_object(Reader *reader, json_object *object, GError **error)
{
	json_object_iter member;

	json_object_object_foreachC(object, member)
	{
		const char **role = find_role(&reader->head, member.key);

		if (role && *role)
			return kerf_fail(error,
					 "it has two members called %s" KERF_FIX "rename one",
					 member.key);
		if (role && member.val &&
		    !(*role = get_text(reader, member.val, member.key, error)))
			return false;
		if (!role && !add_member(reader, member.key, member.val, error))
			return false;
	}
	return kerf_rows_end(reader->rows, reader->head, error);
}

bool kerf_log_parse_json(const char *text, KerfRows *rows, GError **error)
{
	g_autoptr(json_tokener) tokener = json_tokener_new_ex(MAX_DEPTH + 1);
	g_autoptr(GHashTable) columns =
		g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
	g_autoptr(GString) path = g_string_new(NULL);
	Reader reader = { .rows = rows, .columns = columns, .path = path, .end = text };
	const char *between = text[strspn(text, SPACE)] == '[' ? SPACE ",[]" : SPACE ",";
	const char *limit = text + strlen(text);

	while (*(reader.start = reader.end + strspn(reader.end, between))) {
		g_autoptr(json_object) object =
			parse_object(tokener, reader.start, limit - reader.start, error);

		reader.end = reader.start + json_tokener_get_parse_end(tokener);
		reader.head =
			(KerfRowHead){ .comma = KERF_COMMA_TEXT, .offset = reader.end - text };
		if (!object || !add_object(&reader, object, error)) {
			g_prefix_error(error, "line %zu: ",
				       kerf_plain_text_find_line(text, reader.start - text));
			return false;
		}
	}
	return true;
}
