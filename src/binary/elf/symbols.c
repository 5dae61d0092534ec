#include "binary/elf/symbols.h"

#include "binary/elf/debug_file.h"
#include "binary/linkage.h"
#include "binary/names/demangle.h"

#define VERSION_HIDDEN 0x8000

static KerfSymbolTable find_table(Elf *elf, GElf_Word type)
{
	KerfSymbolTable table = { 0 };
	GElf_Shdr header;
	Elf_Scn *section = kerf_elf_find_section_of_type(elf, type, &header);

	if (!section)
		return table;
	table.entries = kerf_elf_read_section(section);
	table.strings = kerf_elf_read_section(elf_getscn(elf, header.sh_link));
	if (type == SHT_DYNSYM)
		table.versions = kerf_elf_read_section(
			kerf_elf_find_section_of_type(elf, SHT_GNU_versym, &header));
	return table;
}

static KerfCursor follow_dynamic(const KerfBinary *binary, int64_t tag)
{
	const uint8_t *bytes = NULL;
	uint64_t address;
	size_t size = 0;

	if (kerf_binary_find_dynamic(binary, tag, &address))
		bytes = kerf_binary_get_bytes(binary, address, &size);
	return kerf_cursor(bytes, size);
}

/* Only the hash tables tell: the symbols end where the last chain does. */
static size_t count_dynamic_symbols(const KerfBinary *binary)
{
	KerfCursor hash = follow_dynamic(binary, DT_HASH);

	if (hash.size)
		return kerf_cursor_u64(&hash) >> 32;
	hash = follow_dynamic(binary, DT_GNU_HASH);

	size_t buckets = kerf_cursor_u32(&hash);
	size_t first_hashed = kerf_cursor_u32(&hash);
	size_t bloom_words = kerf_cursor_u32(&hash);
	size_t last = 0;

	kerf_cursor_take(&hash, 4 + 8 * bloom_words);
	for (size_t i = 0; i < buckets && !hash.failed; i++) {
		size_t chain = kerf_cursor_u32(&hash);

		last = MAX(last, chain);
	}
	if (last < first_hashed)
		return first_hashed;
	kerf_cursor_take(&hash, 4 * (last - first_hashed));
	while (!(kerf_cursor_u32(&hash) & 1) && !hash.failed)
		last++;
	return last + 1;
}

KerfSymbolTable kerf_symbol_table_find_dynamic(const KerfBinary *binary)
{
	KerfSymbolTable table = find_table(binary->elf, SHT_DYNSYM);

	if (table.entries.size)
		return table;

	/* The loader needs no section headers, so some files have none. */
	size_t size = count_dynamic_symbols(binary) * sizeof(Elf64_Sym);

	table.entries = follow_dynamic(binary, DT_SYMTAB);
	table.entries.size = MIN(table.entries.size, size);
	table.strings = follow_dynamic(binary, DT_STRTAB);
	table.versions = follow_dynamic(binary, DT_VERSYM);
	return table;
}

const char *kerf_symbol_table_get(const KerfSymbolTable *table, size_t index, Elf64_Sym *entry)
{
	if (index >= table->entries.size / sizeof(*entry))
		return NULL;
	memcpy(entry, table->entries.data + index * sizeof(*entry), sizeof(*entry));
	return kerf_elf_get_string(table->strings, entry->st_name) ?: "";
}

static bool has_hidden_version(const KerfSymbolTable *table, size_t index)
{
	KerfCursor versions = table->versions;

	return versions.size && kerf_cursor_take(&versions, 2 * index) &&
	       (kerf_cursor_uint(&versions, 2) & VERSION_HIDDEN);
}

static bool defines_code(const KerfBinary *binary, const Elf64_Sym *entry)
{
	return entry->st_shndx != SHN_UNDEF && entry->st_shndx != SHN_ABS && entry->st_value &&
	       kerf_binary_is_code(binary, entry->st_value);
}

static bool is_function(const Elf64_Sym *entry)
{
	return ELF64_ST_TYPE(entry->st_info) == STT_FUNC ||
	       ELF64_ST_TYPE(entry->st_info) == STT_GNU_IFUNC;
}

/* Assembly often leaves out .type. Such a label counts if something suggests a function. */
static bool is_likely_function(KerfBinary *binary, Elf *elf, const Elf64_Sym *entry)
{
	GElf_Shdr section;

	if (ELF64_ST_TYPE(entry->st_info) != STT_NOTYPE ||
	    !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) ||
	    !(section.sh_flags & SHF_EXECINSTR) ||
	    entry->st_value - section.sh_addr >= section.sh_size)
		return false;

	const KerfFde *fde = kerf_binary_find_fde(binary, entry->st_value);

	if (fde)
		return fde->address == entry->st_value;
	return entry->st_size || ELF64_ST_BIND(entry->st_info) != STB_LOCAL;
}

static void note_source_file(KerfLanguages *languages, const char *name)
{
	static const char *const fortran[] = { ".f",   ".for", ".ftn", ".fpp", ".f77",
					       ".f90", ".f95", ".f03", ".f08" };
	const char *extension = strrchr(name, '.');

	/* The start-up files are in every program. */
	if (!extension || g_str_equal(extension, ".o") || g_str_equal(name, "crtstuff.c"))
		return;
	for (size_t i = 0; i < G_N_ELEMENTS(fortran); i++) {
		if (g_ascii_strcasecmp(extension, fortran[i]) == 0) {
			languages->has_fortran = true;
			return;
		}
	}
	languages->has_others = true;
}

static bool is_from_fortran(const char *name)
{
	if (name[0] == '_' && name[1] == '_')
		return strstr(name, "_MOD_");
	return strncmp(name, "_gfortran_", strlen("_gfortran_")) == 0 || !strcmp(name, "MAIN__");
}

/* Libraries make the public name a weak alias, so underscores weigh more than binding. */
static unsigned rank_alias(const char *name, const Elf64_Sym *entry, bool is_exported,
			   bool is_old_version)
{
	size_t underscores = kerf_symbol_is_mangled(name) ? 0 : strspn(name, "_");
	const bool worst_first[] = {
		!is_function(entry),
		!is_exported,
		is_old_version,
		ELF64_ST_TYPE(entry->st_info) != STT_GNU_IFUNC,
		g_str_has_prefix(name, "__GI_"),
		underscores > 1,
		underscores > 0,
		ELF64_ST_BIND(entry->st_info) == STB_LOCAL,
		ELF64_ST_BIND(entry->st_info) == STB_WEAK,
	};
	unsigned rank = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(worst_first); i++)
		rank = rank << 1 | worst_first[i];
	return rank;
}

static void add_symbols(KerfBinary *binary, Elf *elf, const KerfSymbolTable *table, bool is_dynamic)
{
	const char *name;
	Elf64_Sym entry;

	for (size_t i = 1; (name = kerf_symbol_table_get(table, i, &entry)); i++) {
		if (ELF64_ST_TYPE(entry.st_info) == STT_FILE)
			note_source_file(&binary->languages, name);
		else if (is_from_fortran(name))
			binary->languages.has_fortran = true;
		if (!*name || *name == '@' || !defines_code(binary, &entry) ||
		    !(is_function(&entry) || is_likely_function(binary, elf, &entry)))
			continue;

		const char *version = strchr(name, '@');
		bool is_old = version ? version[1] != '@' : has_hidden_version(table, i);
		KerfSymbol symbol = {
			.name = version ? g_string_chunk_insert_len(binary->strings, name,
								    version - name)
					: name,
			.address = entry.st_value,
			.size = MIN(entry.st_size, binary->info.code_end - entry.st_value),
			.rank = rank_alias(name, &entry, is_dynamic, is_old),
			.is_ifunc = ELF64_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
			.is_label = !is_function(&entry),
		};

		g_array_append_val(binary->symbols, symbol);
	}
}

static int compare_symbols(const void *left, const void *right)
{
	const KerfSymbol *a = left, *b = right;

	if (a->address != b->address)
		return kerf_compare_addresses(a->address, b->address);
	if (a->rank != b->rank)
		return a->rank - b->rank;

	size_t a_length = strlen(a->name), b_length = strlen(b->name);

	if (a_length != b_length)
		return a_length < b_length ? -1 : 1;
	return strcmp(a->name, b->name);
}

const GArray *kerf_symbols_get(KerfBinary *binary)
{
	if (binary->symbols)
		return binary->symbols;

	Elf *elf = binary->elf;
	KerfSymbolTable dynamic = kerf_symbol_table_find_dynamic(binary);
	KerfSymbolTable full = find_table(elf, SHT_SYMTAB);

	if (!full.entries.size && (elf = kerf_debug_file_get(binary)))
		full = find_table(elf, SHT_SYMTAB);
	binary->has_symtab = full.entries.size > 0;
	binary->symbols = g_array_new(FALSE, FALSE, sizeof(KerfSymbol));
	add_symbols(binary, binary->elf, &dynamic, true);
	add_symbols(binary, elf, &full, false);
	g_array_sort(binary->symbols, compare_symbols);
	return binary->symbols;
}

const KerfSymbol *kerf_symbols_find(KerfBinary *binary, uint64_t address)
{
	const GArray *symbols = kerf_symbols_get(binary);
	size_t index = kerf_count_below(symbols, sizeof(KerfSymbol), address);

	if (index == symbols->len || g_array_index(symbols, KerfSymbol, index).address != address)
		return NULL;
	return &g_array_index(symbols, KerfSymbol, index);
}

bool kerf_binary_has_symbols(KerfBinary *binary)
{
	kerf_symbols_get(binary);
	return binary->has_symtab;
}

bool kerf_binary_find_export(const KerfBinary *binary, const char *symbol, KerfFunction *function)
{
	KerfSymbolTable table = kerf_symbol_table_find_dynamic(binary);
	bool found = false;
	const char *name;
	Elf64_Sym entry;

	for (size_t i = 1; (name = kerf_symbol_table_get(&table, i, &entry)); i++) {
		if (!is_function(&entry) || !defines_code(binary, &entry) || strcmp(name, symbol))
			continue;
		*function = (KerfFunction){ entry.st_value, entry.st_size, name, 0 };
		if (ELF64_ST_TYPE(entry.st_info) == STT_GNU_IFUNC)
			function->flags = KERF_FUNCTION_IFUNC;
		found = true;
		if (!has_hidden_version(&table, i))
			break;
	}
	return found;
}

void kerf_binary_visit_definitions(KerfBinary *binary, bool only_exports,
				   KerfDefinitionVisitor visit, void *data)
{
	KerfSymbolTable table = only_exports ? kerf_symbol_table_find_dynamic(binary)
					     : find_table(binary->elf, SHT_SYMTAB);
	const char *name, *file = "";
	Elf64_Sym entry;

	if (!only_exports && !table.entries.size && kerf_debug_file_get(binary))
		table = find_table(kerf_debug_file_get(binary), SHT_SYMTAB);
	for (size_t i = 1; (name = kerf_symbol_table_get(&table, i, &entry)); i++) {
		if (ELF64_ST_TYPE(entry.st_info) == STT_FILE)
			file = name;
		else if (*name && !strchr(name, '@') && entry.st_shndx != SHN_UNDEF &&
			 entry.st_shndx != SHN_ABS && !has_hidden_version(&table, i))
			visit(name, ELF64_ST_BIND(entry.st_info) == STB_LOCAL ? file : NULL, &entry,
			      data);
	}
}

bool kerf_binary_imports(const KerfBinary *binary, const char *symbol)
{
	KerfSymbolTable table = kerf_symbol_table_find_dynamic(binary);
	const char *name;
	Elf64_Sym entry;

	for (size_t i = 1; (name = kerf_symbol_table_get(&table, i, &entry)); i++)
		if (entry.st_shndx == SHN_UNDEF && g_str_equal(name, symbol))
			return true;
	return false;
}

uint64_t kerf_binary_find_lazy_slots(const KerfBinary *binary, uint64_t *address)
{
	GElf_Shdr section;

	if (!kerf_elf_find_section(binary->elf, ".got.plt", &section))
		return 0;
	*address = section.sh_addr;
	return section.sh_size;
}
