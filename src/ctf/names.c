#include "ctf/names.h"

#include <string.h>

#include "ctf/error.h"

static const char *const keywords[] = {
	"align",   "callsite", "char",    "clock",          "const",  "double",   "enum",
	"env",     "event",    "float",   "floating_point", "int",    "integer",  "long",
	"short",   "signed",   "stream",  "string",         "struct", "trace",    "typealias",
	"typedef", "unsigned", "variant", "void",           "_Bool",  "_Complex", "_Imaginary",
};

static bool is_identifier(const char *name)
{
	for (size_t i = 0; i < sizeof(keywords) / sizeof(keywords[0]); i++) {
		if (strcmp(name, keywords[i]) == 0)
			return false;
	}
	return name[0] < '0' || name[0] > '9';
}

bool kerf_ctf_check_field_name(const char *what, const char *name)
{
	static const char allowed[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

	if (!name || !name[0])
		return kerf_ctf_fail("every %s needs a name", what);
	if (name[strspn(name, allowed)])
		return kerf_ctf_fail("bad %s name \"%s\": use only ASCII letters, digits and '_'",
				     what, name);
	return true;
}

bool kerf_ctf_check_identifier(const char *what, const char *name)
{
	if (!kerf_ctf_check_field_name(what, name))
		return false;
	if (!is_identifier(name))
		return kerf_ctf_fail(
			"bad %s name \"%s\": it is a CTF keyword or starts with a digit", what,
			name);
	return true;
}

bool kerf_ctf_needs_escape(const char *field_name)
{
	return field_name[0] == '_' || !is_identifier(field_name);
}
