#include "binary/elf/plt.h"

#include "binary/abi.h"
#include "binary/elf/symbols.h"

/* The word of the global offset table through which a stub jumps. */
typedef struct {
	uint64_t address;
	size_t function;
} Slot;

static void add_section(KerfBinary *binary, const char *name, GArray *functions, GArray *slots)
{
	GElf_Shdr header;
	Elf_Scn *section = kerf_elf_find_section(binary->elf, name, &header);
	KerfCursor code = kerf_elf_read_section(section);

	if (!section || !kerf_binary_is_code(binary, header.sh_addr) ||
	    code.size > binary->info.code_end - header.sh_addr)
		return;

	size_t size = kerf_abi_get_stub_size(code);
	const uint8_t *bytes;

	for (uint64_t at = header.sh_addr; (bytes = kerf_cursor_take(&code, size)); at += size) {
		KerfFunction stub = { .address = at, .size = size, .flags = KERF_FUNCTION_PLT };
		Slot slot = { .function = functions->len };

		if (kerf_abi_decode_stub(kerf_cursor(bytes, size), at, &slot.address))
			g_array_append_val(slots, slot);
		g_array_append_val(functions, stub);
	}
}

static const char *find_target(KerfBinary *binary, const KerfSymbolTable *table,
			       const Elf64_Rela *relocation)
{
	Elf64_Sym entry;

	if (ELF64_R_SYM(relocation->r_info))
		return kerf_symbol_table_get(table, ELF64_R_SYM(relocation->r_info), &entry);

	/* An indirect function of this module, given by its resolver. */
	const KerfSymbol *resolver = kerf_symbols_find(binary, relocation->r_addend);

	return resolver ? resolver->name : NULL;
}

static void name_stubs(KerfBinary *binary, KerfCursor relocations, GArray *functions,
		       const GArray *slots)
{
	KerfSymbolTable table = kerf_symbol_table_find_dynamic(binary);
	Elf64_Rela relocation;
	const void *bytes;

	while ((bytes = kerf_cursor_take(&relocations, sizeof(relocation)))) {
		memcpy(&relocation, bytes, sizeof(relocation));
		if (relocation.r_offset < g_array_index(slots, Slot, 0).address)
			continue;

		const Slot *slot = kerf_find_last_at(slots, sizeof(Slot), relocation.r_offset);

		if (!slot || slot->address != relocation.r_offset)
			continue;

		const char *target = find_target(binary, &table, &relocation);

		if (target && *target) {
			g_autofree char *symbol = g_strconcat(target, "@plt", NULL);

			g_array_index(functions, KerfFunction, slot->function).symbol =
				g_string_chunk_insert(binary->strings, symbol);
		}
	}
}

void kerf_plt_add_stubs(KerfBinary *binary, GArray *functions)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	g_autoptr(GArray) slots = g_array_new(FALSE, FALSE, sizeof(Slot));
	GElf_Shdr header;

	for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
		add_section(binary, sections[i], functions, slots);
	if (!slots->len)
		return;
	g_array_sort(slots, kerf_compare_by_address);
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_RELA &&
		    (header.sh_flags & SHF_ALLOC))
			name_stubs(binary, kerf_elf_read_section(section), functions, slots);
	}
}
