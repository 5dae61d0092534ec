/* Which modules and functions a site names. */
#include <inttypes.h>

#include "binary/elf/symbols.h"
#include "binary/names/demangle.h"
#include "binary/names/function_name.h"
#include "binary/site/private.h"

#define NEVER_CALLED (KERF_FUNCTION_COLD | KERF_FUNCTION_PLT)

static bool is_module(const char *wanted, const char *path)
{
	if (!path)
		return false;

	const char *slash = strrchr(path, '/');
	const char *name = slash ? slash + 1 : path;
	size_t length = strlen(wanted);

	if (strchr(wanted, '/'))
		return kerf_glob_matches(wanted, path);
	if (kerf_glob_matches(wanted, name))
		return true;

	/* libz and libz.so stand for libz.so.1, but never for libzstd.so.1. */
	const char *extension = strstr(name, ".so");

	return extension && strncmp(name, wanted, length) == 0 && name[length] == '.' &&
	       name + length >= extension;
}

static bool is_binary(const char *wanted, const KerfBinary *binary, const char *loaded_as)
{
	if (!wanted || is_module(wanted, binary->info.name) || is_module(wanted, loaded_as) ||
	    is_module(wanted, binary->run_as) || is_module(wanted, binary->info.path) ||
	    is_module(wanted, binary->real_path))
		return true;

	g_autofree char *real_path = strchr(wanted, '/') ? realpath(wanted, NULL) : NULL;

	return g_strcmp0(real_path, binary->real_path) == 0;
}

bool kerf_site_covers_module(const KerfSite *site, const KerfBinary *binary, const char *loaded_as)
{
	return is_binary(site->module, binary, loaded_as) &&
	       is_binary(site->address_module, binary, loaded_as);
}

/* Whether the site is the symbol itself, or the symbol of which this is a clone. */
static bool spells_symbol(const KerfPattern *pattern, const char *symbol, bool as_glob)
{
	if (as_glob)
		return kerf_symbol_is_mangled(pattern->text) &&
		       kerf_glob_matches(pattern->text, symbol);
	if (!g_str_has_prefix(symbol, pattern->text))
		return false;

	KerfSymbolParts parts = kerf_symbol_split(symbol);
	size_t length = strlen(pattern->text);

	return !symbol[length] || (length == parts.length && !parts.kept_length);
}

/* Demangling is the slow part, and a symbol that lacks the pattern's word cannot match. */
static bool may_match(const KerfPattern *pattern, const char *symbol)
{
	return strstr(symbol, pattern->needle) ||
	       (*symbol == 'M' && g_str_has_prefix(symbol, "MAIN__"));
}

static bool matches_fortran(const KerfSite *site, KerfBinary *binary, const KerfSymbol *symbol,
			    bool as_glob, GString *name)
{
	if (!binary->languages.has_fortran || !may_match(site->lowered, symbol->name))
		return false;
	kerf_name_format(binary, symbol->name, symbol->address, name);

	bool matches = kerf_pattern_matches(site->lowered, name->str, as_glob);

	/* The name keeps its underscore where it might be C's. */
	if (!matches && g_str_has_suffix(name->str, "_")) {
		g_string_truncate(name, name->len - 1);
		matches = kerf_pattern_matches(site->lowered, name->str, as_glob);
	}
	return matches && kerf_name_may_be_fortran(binary, symbol->name, symbol->address);
}

static bool matches_symbol(const KerfSite *site, KerfBinary *binary, const KerfSymbol *symbol,
			   bool as_glob, GString *name)
{
	if (may_match(site->pattern, symbol->name)) {
		if (spells_symbol(site->pattern, symbol->name, as_glob))
			return true;
		kerf_name_format(binary, symbol->name, symbol->address, name);
		if (kerf_pattern_matches(site->pattern, name->str, as_glob))
			return true;
	}
	return matches_fortran(site, binary, symbol, as_glob, name);
}

static void match_symbols(const KerfSite *site, KerfBinary *binary, bool as_glob,
			  GPtrArray *matches)
{
	const GArray *symbols = kerf_symbols_get(binary);
	g_autoptr(GString) name = g_string_new(NULL);
	uint64_t matched = 0;

	for (size_t i = 0; i < symbols->len; i++) {
		const KerfSymbol *symbol = &g_array_index(symbols, KerfSymbol, i);

		if (symbol->address == matched ||
		    !matches_symbol(site, binary, symbol, as_glob, name))
			continue;

		const KerfFunction *function = kerf_binary_find_function(binary, symbol->address);

		matched = symbol->address;
		if (function && function->address == symbol->address &&
		    !(function->flags & NEVER_CALLED))
			g_ptr_array_add(matches, (void *)function);
	}
}

/* 'sqlite3*' means functions so named, not all of that module, so MODULE+0x must be asked for. */
static bool wants_unnamed(const KerfPattern *pattern)
{
	return strstr(pattern->text, "+0x") || g_str_has_suffix(pattern->text, "+*");
}

static void match_glob(const KerfSite *site, KerfBinary *binary, GPtrArray *matches)
{
	bool takes_all = g_str_equal(site->pattern->text, "*");
	size_t count;

	if (!takes_all && !wants_unnamed(site->pattern)) {
		match_symbols(site, binary, true, matches);
		return;
	}

	const KerfFunction *functions = kerf_binary_get_functions(binary, &count);

	for (const KerfFunction *function = functions; count--; function++) {
		if (!(function->flags & NEVER_CALLED) &&
		    (takes_all ||
		     kerf_pattern_matches(site->pattern,
					  kerf_binary_get_function_name(binary, function), true)))
			g_ptr_array_add(matches, (void *)function);
	}
}

/* Most globs cannot be the exact name of anything, which saves a pass over the symbols. */
static bool may_be_exact(const KerfPattern *pattern)
{
	return !pattern->has_wildcards || strpbrk(pattern->text, "<({") ||
	       strstr(pattern->text, "operator");
}

GPtrArray *kerf_site_match(const KerfSite *site, KerfBinary *binary, const char *loaded_as)
{
	GPtrArray *matches = g_ptr_array_new();

	if (site->probe || !kerf_site_covers_module(site, binary, loaded_as))
		return matches;
	if (site->file) {
		kerf_site_match_line(site, binary, matches);
	} else if (site->address_module) {
		const KerfFunction *function = kerf_binary_find_function(binary, site->address);

		if (function && !(function->flags & NEVER_CALLED))
			g_ptr_array_add(matches, (void *)function);
	} else {
		if (may_be_exact(site->pattern))
			match_symbols(site, binary, false, matches);
		if (!matches->len && site->pattern->has_wildcards)
			match_glob(site, binary, matches);
	}
	return matches;
}

bool kerf_site_matches_probe(const KerfSite *site, const KerfProbe *probe)
{
	return site->probe && probe->kind != KERF_PROBE_SCOPE_END &&
	       kerf_glob_matches(site->probe, probe->name);
}

static bool matches_address_name(const KerfSite *site, const char *name)
{
	g_autofree char *suffix = g_strdup_printf("+0x%" PRIx64, site->address);

	if (!g_str_has_suffix(name, suffix))
		return false;

	g_autofree char *module = g_strndup(name, strlen(name) - strlen(suffix));

	return is_module(site->address_module, module);
}

bool kerf_site_matches_name(const KerfSite *site, const char *name, const char *module)
{
	const KerfPattern *pattern = site->pattern;

	if (site->probe)
		return kerf_glob_matches(site->probe, name);
	if (site->file || (site->module && module && !is_module(site->module, module)))
		return false;
	if (site->address_module)
		return matches_address_name(site, name);
	if (kerf_pattern_matches(pattern, name, false))
		return true;
	if (!pattern->has_wildcards) {
		g_autoptr(GString) meant = g_string_new(NULL);
		KerfSymbolParts parts = kerf_symbol_split(pattern->text);

		kerf_symbol_demangle(pattern->text, parts.length, meant);
		g_string_append_len(meant, parts.kept, parts.kept_length);
		return g_str_equal(meant->str, name);
	}
	/* With one name at a time, nothing else shows that these are exact. */
	if (g_str_has_suffix(pattern->normal, "operator*") ||
	    g_str_has_suffix(pattern->normal, "operator*="))
		return false;
	if (strstr(name, "+0x") && !wants_unnamed(pattern))
		return g_str_equal(pattern->text, "*");
	return kerf_pattern_matches(pattern, name, true);
}
