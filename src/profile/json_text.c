#include "profile/json_text.h"

#include <errno.h>

#include "base/error.h"
#include "base/plain_text.h"
#include "base/units.h"
#include "profile/file.h"

/*
 * An object takes json-c about 800 bytes even if it is empty, so a file's size is a poor bound.
 * No row that Kerf writes is shorter than 16 bytes.
 */
#define MAX_OBJECTS (KERF_PROFILE_MAX_BYTES / 16)
#define MAX_DEPTH 32

static size_t count_objects(const char *text, size_t size)
{
	bool is_quoted = false;
	size_t count = 0;

	for (size_t i = 0; i < size; i++) {
		if (text[i] == '"')
			is_quoted = !is_quoted;
		else if (is_quoted)
			i += text[i] == '\\';
		else
			count += text[i] == '{' || text[i] == '[';
	}
	return count;
}

static bool parse(json_tokener *tokener, const char *text, size_t size, KerfJsonSyntax syntax,
		  json_object **root, GError **error)
{
	enum json_tokener_error status;
	size_t end;

	errno = 0;
	*root = json_tokener_parse_ex(tokener, text, (int)size);
	status = json_tokener_get_error(tokener);
	end = MIN(json_tokener_get_parse_end(tokener), size);
	/* Out of memory, json-c stops early and reports no error. */
	if (status == json_tokener_success && end < size && errno == ENOMEM)
		return false;
	if (status == json_tokener_error_depth)
		return kerf_fail(error,
				 "line %zu is nested deeper than the limit of %d" KERF_FIX "%s",
				 kerf_plain_text_find_line(text, end), MAX_DEPTH, syntax.fix);
	if (!size)
		return kerf_fail(error, "it is empty" KERF_FIX "%s", syntax.fix);
	if (status == json_tokener_success && (end == size || syntax.is_lenient))
		return true;
	return kerf_fail(error, "it is not valid JSON" KERF_CAUSE "line %zu: %s" KERF_FIX "%s",
			 kerf_plain_text_find_line(text, end ? MIN(end, size - 1) : 0),
			 status == json_tokener_continue ? "it ends too early"
			 : status                        ? json_tokener_error_desc(status)
							 : "unexpected character",
			 syntax.fix);
}

bool kerf_json_parse(const char *text, size_t size, KerfJsonSyntax syntax, json_object **root,
		     GError **error)
{
	GError *flaw = NULL;
	json_tokener *tokener;
	bool is_parsed;

	*root = NULL;
	if (count_objects(text, size) > MAX_OBJECTS)
		return kerf_fail(error,
				 "it is past the limit of %s objects and arrays" KERF_FIX
				 "split it into several files",
				 kerf_format_count(MAX_OBJECTS).text);
	tokener = json_tokener_new_ex(MAX_DEPTH + 1);
	json_tokener_set_flags(tokener, syntax.is_lenient ? 0 : JSON_TOKENER_STRICT);
	is_parsed = parse(tokener, text, size, syntax, root, &flaw);
	json_tokener_free(tokener);
	if (is_parsed)
		return true;
	json_object_put(g_steal_pointer(root));
	/* Only now is there room for that message. */
	if (!flaw)
		return kerf_fail(error, "there is not enough memory to parse it" KERF_FIX
					"raise ulimit -v and ulimit -d, or use a smaller file");
	g_propagate_error(error, flaw);
	return false;
}
