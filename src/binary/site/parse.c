/* From the text of a site to its parts. */
#include "base/error.h"
#include "binary/names/syntax.h"
#include "binary/site/private.h"

#define INVALID "invalid site \"%s\"" KERF_CAUSE
#define DIGITS "0123456789"
#define MAX_ARGUMENT 64

static bool consists_of(const char *text, const char *characters)
{
	return *text && !text[strspn(text, characters)];
}

static bool parse_modifier(const char *text, KerfArgumentRequest *request)
{
	guint64 bits;

	if (g_str_equal(text, "ref") && !request->follows_pointer) {
		request->follows_pointer = true;
		return true;
	}
	if (request->bytes || (*text != 'i' && *text != 'u') ||
	    !g_ascii_string_to_unsigned(text + 1, 10, 8, 64, &bits, NULL) || (bits & (bits - 1)))
		return false;
	request->bytes = bits / 8;
	request->is_signed = *text == 'i';
	return true;
}

/* Cuts @argN and its modifiers off @text. */
static bool parse_argument(KerfSite *site, char *text, GError **error)
{
	char *at = strrchr(text, '@');
	guint64 number;

	if (!at || !g_str_has_prefix(at, "@arg"))
		return true;

	g_auto(GStrv) words = g_strsplit(at + strlen("@arg"), ":", -1);

	if (!words[0] || !g_ascii_string_to_unsigned(words[0], 10, 1, MAX_ARGUMENT, &number, NULL))
		return kerf_fail(error,
				 INVALID "@arg needs a number from 1 to %d" KERF_FIX
					 "write @arg1 for the first integer argument",
				 site->text, MAX_ARGUMENT);
	site->argument.number = number;
	for (char **word = words + 1; *word; word++) {
		if (!parse_modifier(*word, &site->argument))
			return kerf_fail(error,
					 INVALID "\":%s\" cannot follow the argument" KERF_FIX
						 "give :ref, one width from :i8 to :i64 or from "
						 ":u8 to :u64, or both",
					 site->text, *word);
	}
	*at = '\0';
	return true;
}

/* The first colon outside brackets that is not half of a "::". */
static char *find_separator(char *text)
{
	g_autofree char *masked = g_strdup(text);

	kerf_name_mask(masked);
	for (const char *at = masked; *at; at = kerf_name_step(at)) {
		size_t colons = strspn(at, ":");

		if (colons % 2)
			return text + (at - masked);
		at += colons ? colons - 1 : 0;
	}
	return NULL;
}

static bool parse_line(KerfSite *site, char *text, char *colon, GError **error)
{
	guint64 line;

	if (colon == text || !g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXINT, &line, NULL))
		return kerf_fail(error,
				 INVALID "it needs a file and a line, counted from 1" KERF_FIX
					 "write it as in src/a.c:120",
				 site->text);
	site->file = g_strndup(text, colon - text);
	site->line = line;
	return true;
}

static bool parse_address(KerfSite *site, char *text, char *plus, GError **error)
{
	guint64 address;

	if (plus == text ||
	    !g_ascii_string_to_unsigned(plus + strlen("+0x"), 16, 0, G_MAXUINT64, &address, NULL))
		return kerf_fail(error,
				 INVALID "it needs a module and a hexadecimal address" KERF_FIX
					 "write it as in sqlite3+0x1a40",
				 site->text);
	site->address_module = g_strndup(text, plus - text);
	site->address = address;
	return true;
}

static bool parse_place(KerfSite *site, char *text, GError **error)
{
	char *colon = find_separator(text);

	if (colon && !consists_of(colon + 1, DIGITS)) {
		site->module = g_strndup(text, colon - text);
		text = colon + 1;
		colon = find_separator(text);
	}
	if (g_strcmp0(site->module, "probe") == 0) {
		g_clear_pointer(&site->module, g_free);
		site->probe = g_strdup(text);
		return *text || kerf_fail(error,
					  INVALID "it names no probe" KERF_FIX
						  "give a name, or '*' for every probe",
					  site->text);
	}
	if (site->module && !*site->module)
		return kerf_fail(error,
				 INVALID "no module comes before the colon" KERF_FIX
					 "write it as in libz.so.1:deflate",
				 site->text);
	if (!*text || consists_of(text, ":"))
		return kerf_fail(error,
				 INVALID "it names no function" KERF_FIX
					 "give a name, or '*' for every function",
				 site->text);
	if (colon && consists_of(colon + 1, DIGITS))
		return parse_line(site, text, colon, error);

	char *plus = strrchr(text, '+');

	if (plus && g_str_has_prefix(plus, "+0x") && !strpbrk(plus, ">)"))
		return parse_address(site, text, plus, error);

	g_autofree char *lowered = g_ascii_strdown(text, -1);

	site->pattern = kerf_pattern_new(text);
	site->lowered = kerf_pattern_new(lowered);
	return true;
}

KerfSite *kerf_site_parse(const char *text, GError **error)
{
	g_autoptr(KerfSite) site = g_new0(KerfSite, 1);
	g_autofree char *rest = g_strstrip(g_strdup(text));

	site->text = g_strdup(text);
	if (!parse_argument(site, rest, error) || !parse_place(site, rest, error))
		return NULL;
	return g_steal_pointer(&site);
}

void kerf_site_free(KerfSite *site)
{
	if (!site)
		return;
	g_free(site->text);
	g_free(site->module);
	kerf_pattern_free(site->pattern);
	kerf_pattern_free(site->lowered);
	g_free(site->probe);
	g_free(site->file);
	g_free(site->address_module);
	g_free(site);
}

const char *kerf_site_get_text(const KerfSite *site)
{
	return site->text;
}

bool kerf_site_names_module(const KerfSite *site)
{
	return site->module || site->address_module;
}

bool kerf_site_has_argument(const KerfSite *site)
{
	return site->argument.number;
}

bool kerf_site_is_glob(const KerfSite *site)
{
	return site->probe ? strpbrk(site->probe, "*?") != NULL
			   : site->pattern && site->pattern->has_wildcards;
}

bool kerf_site_names_probe(const KerfSite *site)
{
	return site->probe;
}

const char *kerf_site_describe_kind(const KerfSite *site)
{
	return site->probe ? "probe" : "function";
}

bool kerf_site_find_argument(const KerfSite *site, KerfBinary *binary, const KerfFunction *function,
			     KerfArgument *argument, GError **error)
{
	if (!kerf_site_has_argument(site))
		return kerf_fail(error,
				 "site \"%s\" names no argument" KERF_FIX "add @arg1 for the first",
				 site->text);
	return kerf_argument_find(binary, function, &site->argument, argument, error);
}
