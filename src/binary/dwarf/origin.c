#include "binary/dwarf/origin.h"

#include "binary/dwarf/lines.h"
#include "binary/dwarf/scopes.h"
#include "binary/elf/symbols.h"
#include "binary/names/demangle.h"
#include "binary/names/pattern.h"
#include "binary/names/syntax.h"

#define MAX_SCOPES 64

const char *kerf_origin_get_linkage_name(Dwarf_Die *die)
{
	const char *name = kerf_die_get_string(die, DW_AT_linkage_name)
				   ?: kerf_die_get_string(die, DW_AT_MIPS_linkage_name);

	return name && *name ? name : NULL;
}

/* GCC gives lambdas and OpenMP regions no position. Take a parameter's, or else their scope's. */
static Dwarf_Die find_positioned(KerfBinary *binary, Dwarf_Die *die)
{
	if (dwarf_hasattr_integrate(die, DW_AT_decl_line))
		return *die;

	Dwarf_Die origin = kerf_die_follow(die, DW_AT_abstract_origin), child;
	Dwarf_Die scope = kerf_die_follow(&origin, DW_AT_specification);

	for (KERF_EACH_CHILD(child, &origin)) {
		if (dwarf_tag(&child) == DW_TAG_formal_parameter &&
		    dwarf_hasattr(&child, DW_AT_decl_line))
			return child;
	}
	for (int i = 0; i < MAX_SCOPES && !dwarf_hasattr_integrate(&scope, DW_AT_decl_line); i++) {
		if (!kerf_scopes_find_parent(binary, &scope, &scope))
			break;
	}
	return scope;
}

const char *kerf_origin_get_definition(KerfBinary *binary, Dwarf_Die *die, unsigned *line)
{
	Dwarf_Die positioned = find_positioned(binary, die);
	Dwarf_Attribute file;

	*line = kerf_die_get_number(&positioned, DW_AT_decl_line);
	return kerf_lines_get_attribute_file(
		binary, dwarf_attr_integrate(&positioned, DW_AT_decl_file, &file));
}

static const char *name_function_at(KerfBinary *binary, uint64_t address)
{
	const KerfFunction *function = kerf_binary_find_function(binary, address);

	return function && function->symbol ? kerf_binary_get_function_name(binary, function)
					    : NULL;
}

/* C libraries define __GI___libc_malloc, and users know it as malloc. */
static const char *find_public_name(KerfBinary *binary, const char *symbol)
{
	KerfDwarf *dwarf = binary->dwarf;

	if (!dwarf->aliases) {
		const GArray *symbols = kerf_symbols_get(binary);

		dwarf->aliases = g_hash_table_new(g_str_hash, g_str_equal);
		for (size_t i = 0; i < symbols->len; i++) {
			KerfSymbol *alias = &g_array_index(symbols, KerfSymbol, i);

			if (alias->name[0] == '_' && !kerf_symbol_is_mangled(alias->name))
				g_hash_table_insert(dwarf->aliases, (char *)alias->name, alias);
		}
	}

	const KerfSymbol *alias = g_hash_table_lookup(dwarf->aliases, symbol);

	return alias ? name_function_at(binary, alias->address) : NULL;
}

static void append_scope(KerfBinary *binary, Dwarf_Die *die, unsigned depth, GString *name);

/* Returns whether @die lies in a type or a function, where C linkage cannot be. */
static bool append_parents(KerfBinary *binary, Dwarf_Die *die, unsigned depth, GString *name)
{
	Dwarf_Die origin = kerf_die_follow(die, DW_AT_abstract_origin);
	Dwarf_Die declaration = kerf_die_follow(&origin, DW_AT_specification);
	Dwarf_Die parent;

	if (depth > MAX_SCOPES || !kerf_scopes_find_parent(binary, &declaration, &parent))
		return false;
	append_scope(binary, &parent, depth + 1, name);
	g_string_append(name, "::");
	return dwarf_tag(&parent) != DW_TAG_namespace;
}

static void append_scope(KerfBinary *binary, Dwarf_Die *die, unsigned depth, GString *name)
{
	bool is_function = dwarf_tag(die) == DW_TAG_subprogram;
	const char *symbol = is_function ? kerf_origin_get_linkage_name(die) : NULL;
	const char *own = dwarf_diename(die);

	if (symbol) {
		kerf_symbol_demangle(symbol, kerf_symbol_split(symbol).length, name);
		return;
	}

	bool is_member = append_parents(binary, die, depth, name);

	/* An external function with no linkage name is extern "C". */
	if (is_function && !is_member && kerf_die_get_flag(die, DW_AT_external))
		g_string_truncate(name, 0);
	if (!own)
		own = dwarf_tag(die) == DW_TAG_namespace ? "(anonymous namespace)"
		      : is_function                      ? "{unnamed}"
							 : "{lambda}";
	g_string_append(name, own);
}

/* GCC's entries and the demangler spell some types differently. */
static void respell_types(GString *name)
{
	static const char *const spellings[][2] = {
		{ "long long unsigned int", "unsigned long long" },
		{ "long unsigned int", "unsigned long" },
		{ "short unsigned int", "unsigned short" },
		{ "long int", "long" },
		{ "short int", "short" },
	};

	for (size_t i = 0; i < G_N_ELEMENTS(spellings); i++)
		g_string_replace(name, spellings[i][0], spellings[i][1], 0);
}

/* GCC gives local C++ functions no linkage name, but an out-of-line copy has a symbol. */
static const char *find_name_of_copy(KerfBinary *binary, KerfUnit *unit, Dwarf_Die *origin)
{
	const KerfCopies *copies =
		g_hash_table_lookup(kerf_scopes_get_copies(binary, unit), origin->addr);
	const char *name = copies ? name_function_at(binary, copies->address) : NULL;
	const char *own = dwarf_diename(origin);

	if (!name || !own)
		return name;

	/* The linker may have folded the copy into another function with the same code. */
	g_autofree char *word = kerf_name_get_last_word(own);

	return strstr(name, word) ? name : NULL;
}

static const char *make_name(KerfBinary *binary, KerfUnit *unit, Dwarf_Die *die, Dwarf_Die *origin)
{
	KerfLanguage language = kerf_die_get_language(die);
	const char *symbol = kerf_origin_get_linkage_name(die);
	const char *own = dwarf_diename(die);
	g_autoptr(GString) name = g_string_new(NULL);
	const char *known;

	if (language == KERF_LANGUAGE_FORTRAN) {
		/* The symbols of external procedures and of the main program end in "_". */
		if (own && (!symbol || (g_str_has_suffix(symbol, "_") &&
					!kerf_symbol_find_module_procedure(symbol))))
			symbol = own;
	} else if (language == KERF_LANGUAGE_C) {
		symbol = symbol ?: own;
		if (symbol && *symbol == '_' && (known = find_public_name(binary, symbol)))
			return known;
		if (symbol && own && g_str_has_prefix(symbol, "__GI_"))
			symbol = own;
	}
	if (symbol) {
		KerfSymbolParts parts = kerf_symbol_split(symbol);

		kerf_symbol_demangle(symbol, parts.length, name);
		g_string_append_len(name, parts.kept, parts.kept_length);
	} else if ((known = find_name_of_copy(binary, unit, origin))) {
		return known;
	} else {
		append_scope(binary, origin, 0, name);
		respell_types(name);
	}
	return kerf_binary_intern(binary, name->len ? name->str : "{unnamed}");
}

const char *kerf_origin_get_name(KerfBinary *binary, KerfUnit *unit, Dwarf_Die *die)
{
	KerfDwarf *dwarf = binary->dwarf;
	Dwarf_Die origin = kerf_die_follow(die, DW_AT_abstract_origin);

	if (!dwarf->origins)
		dwarf->origins = g_hash_table_new(NULL, NULL);

	const char *name = g_hash_table_lookup(dwarf->origins, origin.addr);

	if (!name) {
		name = make_name(binary, unit, die, &origin);
		g_hash_table_insert(dwarf->origins, origin.addr, (char *)name);
	}
	return name;
}
