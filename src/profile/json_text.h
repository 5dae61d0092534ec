/* Parsing a whole file of untrusted JSON, within limits. */
#pragma once

#include <glib.h>
#include <json.h>
#include <stdbool.h>

typedef struct {
	const char *fix; /* for a mistake in the syntax */
	bool is_lenient; /* takes comments, trailing commas, and text after the value */
} KerfJsonSyntax;

/*
 * @size is below 2 GiB. The caller owns *@root, which is NULL for JSON's null. An error names the
 * line, and no file.
 */
bool kerf_json_parse(const char *text, size_t size, KerfJsonSyntax syntax, json_object **root,
		     GError **error);
