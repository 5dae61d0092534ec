#include "binary/names/function_name.h"

#include <inttypes.h>

#include "binary/dwarf/scopes.h"
#include "binary/elf/symbols.h"
#include "binary/names/demangle.h"

typedef enum {
	NOT_FORTRAN,
	MAYBE_FORTRAN,
	FORTRAN
} Verdict;

/* The symbols foo_ of Fortran and of C look the same, so this asks DWARF, or else the files. */
static Verdict judge_language(KerfBinary *binary, const char *symbol, uint64_t address)
{
	kerf_symbols_get(binary);
	if (!binary->languages.has_fortran || kerf_symbol_is_mangled(symbol))
		return NOT_FORTRAN;
	if (kerf_symbol_find_module_procedure(symbol) || g_str_has_prefix(symbol, "MAIN__"))
		return FORTRAN;
	if (!g_ascii_islower(*symbol))
		return NOT_FORTRAN;

	Dwarf_Die die;

	if (kerf_scopes_find_function(binary, address, &die))
		return kerf_die_get_language(&die) == KERF_LANGUAGE_FORTRAN ? FORTRAN : NOT_FORTRAN;
	/* Only a contained procedure lacks the underscore, and it has a number. */
	if (symbol[kerf_symbol_split(symbol).length - 1] != '_' && !strchr(symbol, '.'))
		return NOT_FORTRAN;
	return binary->languages.has_others ? MAYBE_FORTRAN : FORTRAN;
}

bool kerf_name_may_be_fortran(KerfBinary *binary, const char *symbol, uint64_t address)
{
	return judge_language(binary, symbol, address) != NOT_FORTRAN;
}

void kerf_name_format(KerfBinary *binary, const char *symbol, uint64_t address, GString *name)
{
	KerfSymbolParts parts = kerf_symbol_split(symbol);

	/* The dots in Go's symbols are scopes. */
	if (binary->info.is_go && !kerf_symbol_is_mangled(symbol)) {
		g_string_assign(name, symbol);
		return;
	}
	kerf_symbol_demangle(symbol, parts.length, name);
	if (g_str_equal(name->str, "MAIN__"))
		g_string_assign(name, kerf_scopes_find_program_name(binary, address) ?: "MAIN__");
	else if (g_str_has_suffix(name->str, "_") && *symbol != '_' && *parts.kept != '@' &&
		 judge_language(binary, symbol, address) == FORTRAN)
		g_string_truncate(name, name->len - 1);
	g_string_append_len(name, parts.kept, parts.kept_length);
}

static const char *make_name(KerfBinary *binary, const KerfFunction *function)
{
	g_autoptr(GString) name = g_string_new(NULL);

	if (function->symbol)
		kerf_name_format(binary, function->symbol, function->address, name);
	else
		g_string_printf(name, "%s+0x%" PRIx64, binary->info.name, function->address);
	return kerf_binary_intern(binary, name->str);
}

const char *kerf_binary_get_function_name(KerfBinary *binary, const KerfFunction *function)
{
	size_t count;
	const KerfFunction *functions = kerf_binary_get_functions(binary, &count);
	size_t index = ((uintptr_t)function - (uintptr_t)functions) / sizeof(*function);

	/* kerf_binary_find_export() gives a function that is not in the table. */
	if (index >= count)
		return make_name(binary, function);
	if (!binary->names)
		binary->names = g_new0(const char *, count);
	if (!binary->names[index])
		binary->names[index] = make_name(binary, function);
	return binary->names[index];
}
