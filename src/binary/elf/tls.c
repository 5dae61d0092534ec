#include "binary/abi.h"
#include "binary/elf/symbols.h"
#include "binary/linkage.h"

static void find_slots(const KerfBinary *binary, KerfTls *tls)
{
	KerfSymbolTable table = kerf_symbol_table_find_dynamic(binary);
	KerfCursor relocations = kerf_elf_read_section(
		kerf_elf_find_section(binary->elf, ".rela.dyn", &(GElf_Shdr){ 0 }));
	const void *bytes;

	while ((bytes = kerf_cursor_take(&relocations, sizeof(Elf64_Rela)))) {
		Elf64_Sym entry = { 0 };
		Elf64_Rela relocation;

		memcpy(&relocation, bytes, sizeof(relocation));
		if (ELF64_R_SYM(relocation.r_info) &&
		    (!kerf_symbol_table_get(&table, ELF64_R_SYM(relocation.r_info), &entry) ||
		     entry.st_shndx == SHN_UNDEF))
			continue;
		if (ELF64_R_TYPE(relocation.r_info) == KERF_ABI_TLS_MODULE) {
			tls->module_slot = relocation.r_offset;
		} else if (ELF64_R_TYPE(relocation.r_info) == KERF_ABI_TLS_OFFSET) {
			tls->offset_slot = relocation.r_offset;
			tls->offset = entry.st_value + relocation.r_addend;
		}
	}
}

KerfTls kerf_binary_get_tls(const KerfBinary *binary)
{
	KerfTls tls = { 0 };
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(binary->elf, i, &segment); i++) {
		uint64_t alignment = MAX(segment.p_align, 1);

		if (segment.p_type == PT_TLS)
			tls.size = (segment.p_vaddr + segment.p_memsz + alignment - 1) / alignment *
					   alignment -
				   segment.p_vaddr;
	}
	if (tls.size)
		find_slots(binary, &tls);
	return tls;
}
