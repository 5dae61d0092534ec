/* The table of functions: symbols, linker stubs and .eh_frame entries, merged. */
#include <dwarf.h>

#include "binary/elf/plt.h"
#include "binary/elf/symbols.h"
#include "binary/names/demangle.h"

static uint64_t find_section_end(KerfBinary *binary, uint64_t address)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		if (gelf_getshdr(section, &header) && (header.sh_flags & SHF_EXECINSTR) &&
		    address >= header.sh_addr && address - header.sh_addr < header.sh_size)
			return address + MIN(header.sh_size - (address - header.sh_addr),
					     binary->info.code_end - address);
	}
	return binary->info.code_end;
}

/* Adds one function for each run of aliases. One whose size nothing tells is left at zero. */
static void add_named(KerfBinary *binary, GArray *functions)
{
	const GArray *symbols = kerf_symbols_get(binary);
	uint64_t covered_to = 0;

	for (size_t i = 0; i < symbols->len;) {
		const KerfSymbol *best = &g_array_index(symbols, KerfSymbol, i);
		KerfFunction function = { best->address, 0, best->name,
					  kerf_symbol_split(best->name).flags };

		for (; i < symbols->len; i++) {
			const KerfSymbol *alias = &g_array_index(symbols, KerfSymbol, i);

			if (alias->address != best->address)
				break;
			function.size = MAX(function.size, alias->size);
			if (alias->is_ifunc)
				function.flags |= KERF_FUNCTION_IFUNC;
		}
		if (best->is_label && best->address < covered_to)
			continue;

		const KerfFde *fde =
			function.size ? NULL : kerf_binary_find_fde(binary, function.address);

		if (fde)
			function.size = fde->address + fde->size - function.address;
		covered_to = MAX(covered_to, function.address + function.size);
		g_array_append_val(functions, function);
	}
}

/* Code that has a frame before its first instruction is entered by a jump, not by a call. */
static bool starts_inside_frame(const KerfFde *fde)
{
	KerfCursor rules = kerf_cursor(fde->instructions, fde->instructions_size);

	while (kerf_cursor_left(&rules)) {
		unsigned operation = kerf_cursor_uint(&rules, 1);

		if ((operation & 0xc0) == DW_CFA_offset)
			return true;
		if (operation != DW_CFA_nop)
			return operation == DW_CFA_def_cfa || operation == DW_CFA_def_cfa_offset ||
			       operation == DW_CFA_def_cfa_register ||
			       operation == DW_CFA_def_cfa_expression ||
			       operation == DW_CFA_expression;
	}
	return false;
}

/* Returns the sorted @known functions with the FDEs that start in none of them. */
static GArray *merge_unnamed(KerfBinary *binary, const GArray *known)
{
	size_t count, next = 0;
	const KerfFde *fdes = kerf_binary_get_fdes(binary, &count);
	GArray *merged =
		g_array_sized_new(FALSE, FALSE, sizeof(KerfFunction), MAX(count, known->len) + 1);
	KerfFunction last = { 0 };

	for (size_t i = 0; i <= count; i++) {
		uint64_t address = i < count ? fdes[i].address : UINT64_MAX;

		for (; next < known->len; next++) {
			const KerfFunction *function = &g_array_index(known, KerfFunction, next);

			if (function->address > address)
				break;
			if (merged->len && function->address == last.address)
				continue;
			last = *function;
			g_array_append_val(merged, last);
		}
		if (i == count || address - last.address < MAX(last.size, 1))
			continue;
		last = (KerfFunction){ .address = address, .size = fdes[i].size };
		if (fdes[i].is_signal_frame || starts_inside_frame(&fdes[i]))
			last.flags = KERF_FUNCTION_COLD;
		g_array_append_val(merged, last);
	}
	return merged;
}

static void settle_sizes(KerfBinary *binary, GArray *table)
{
	KerfFunction *functions = (KerfFunction *)table->data;

	for (size_t i = 0; i < table->len; i++) {
		KerfFunction *function = &functions[i];
		uint64_t end = function->size ? function->address + function->size
					      : find_section_end(binary, function->address);

		if (i + 1 < table->len)
			end = MIN(end, functions[i + 1].address);
		function->size = end - function->address;
	}
}

const KerfFunction *kerf_binary_get_functions(KerfBinary *binary, size_t *count)
{
	if (!binary->functions) {
		g_autoptr(GArray) known = g_array_new(FALSE, FALSE, sizeof(KerfFunction));

		kerf_plt_add_stubs(binary, known);
		add_named(binary, known);
		g_array_sort(known, kerf_compare_by_address);
		binary->functions = merge_unnamed(binary, known);
		settle_sizes(binary, binary->functions);
	}
	*count = binary->functions->len;
	return (const KerfFunction *)binary->functions->data;
}

const KerfFunction *kerf_binary_find_function(KerfBinary *binary, uint64_t address)
{
	size_t count;

	kerf_binary_get_functions(binary, &count);

	const KerfFunction *function =
		kerf_find_last_at(binary->functions, sizeof(KerfFunction), address);

	return function && address - function->address < function->size ? function : NULL;
}
