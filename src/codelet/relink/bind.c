#include "codelet/relink/bind.h"

#include <gelf.h>

#include "arch/relink.h"
#include "base/error.h"
#include "base/file.h"

#define MAX_OBJECT_BYTES (1 << 30)
#define NEAR (KERF_ARCH_JUMP_REACH - 2 * (int64_t)KERF_VARIANT_MAX_BYTES)

typedef struct {
	uint64_t address;  /* 0 if the variant has its own */
	uint64_t callee;   /* where calls of it go, if not there */
	uint64_t identity; /* of the original of a function that the variant has too */
	bool is_thread_local;
} Binding;

enum {
	HOLDS_ADDRESSES = 1,
	HOLDS_LABELS = 2, /* addresses inside a function, for a computed goto */
};

typedef struct {
	const KerfLinkage *linkage;
	Elf *elf;
	Elf64_Sym *symbols;
	size_t count, strings, section_names;
	const char *file;
	Binding *bindings, *sections;
	uint8_t *holdings; /* for each section */
	const KerfBindJob *job;
	size_t stubs_size;
	bool is_misaligned; /* some variable is less aligned in the process than in the variant */
} Binder;

static const char *name_symbol(const Binder *binder, const Elf64_Sym *symbol)
{
	return elf_strptr(binder->elf, binder->strings, symbol->st_name) ?: "";
}

static const Elf64_Shdr *get_section(const Binder *binder, size_t index)
{
	return index < SHN_LORESERVE ? elf64_getshdr(elf_getscn(binder->elf, index)) : NULL;
}

static const char *name_section(const Binder *binder, const Elf64_Shdr *section)
{
	return elf_strptr(binder->elf, binder->section_names, section->sh_name) ?: "";
}

static uint64_t reach(Binder *binder, uint64_t target)
{
	if (ABS((int64_t)(target - binder->job->address)) < NEAR ||
	    binder->stubs_size == KERF_STUBS_SIZE)
		return target;
	kerf_arch_encode_far_jump(binder->job->stubs + binder->stubs_size, target);
	binder->stubs_size += KERF_ARCH_FAR_JUMP_SIZE;
	return binder->job->address + binder->stubs_size - KERF_ARCH_FAR_JUMP_SIZE;
}

/* The module's own stub binds lazily as the original did, and has the right version. */
static Binding bind_import(Binder *binder, const char *name)
{
	const KerfName *found = kerf_scope_find_global(binder->linkage->scope, name);
	const KerfName *stub = kerf_scope_find_stub(binder->linkage->scope, name);
	Binding binding = { .address = found  ? found->address
				       : stub ? stub->address
					      : 0,
			    .is_thread_local = found && found->kind == KERF_NAME_THREAD_LOCAL };

	if (stub || (found && found->kind == KERF_NAME_FUNCTION))
		binding.callee = reach(binder, stub ? stub->address : found->address);
	return binding;
}

static const KerfName *find_original(const Binder *binder, const Elf64_Sym *symbol)
{
	const char *name = name_symbol(binder, symbol);
	const KerfScope *scope = binder->linkage->scope;
	bool is_local = ELF64_ST_BIND(symbol->st_info) == STB_LOCAL;
	g_autofree char *spelled =
		kerf_scope_spell(name, g_hash_table_lookup(binder->job->owners, name));

	/* Kerf has had clang make its static variables global, so that it leaves them whole. */
	if (is_local || ELF64_ST_VISIBILITY(symbol->st_other) == STV_HIDDEN)
		return kerf_scope_find_static(scope, binder->file, spelled, symbol->st_size)
			       ?: is_local ? NULL
					   : kerf_scope_find_global(scope, name);
	return kerf_scope_find_global(scope, name);
}

static uint64_t find_constant(const Binder *binder, const Elf64_Sym *symbol, bool is_string)
{
	const Elf_Data *data = elf_getdata(elf_getscn(binder->elf, symbol->st_shndx), NULL);
	const char *bytes = data && data->d_buf && symbol->st_value < data->d_size
				    ? (const char *)data->d_buf + symbol->st_value
				    : NULL;
	size_t left = bytes ? data->d_size - symbol->st_value : 0,
	       size = bytes && is_string ? strnlen(bytes, left) + 1 : symbol->st_size;

	return size && size <= left && binder->linkage->find_bytes
		       ? binder->linkage->find_bytes(bytes, size, binder->linkage->data)
		       : 0;
}

/* C++ compilers differ in which initial values they work out, and which they leave to run time. */
static bool starts_otherwise(const Binder *binder, const Elf64_Sym *symbol,
			     const KerfName *original)
{
	const Elf_Data *data = elf_getdata(elf_getscn(binder->elf, symbol->st_shndx), NULL);
	const char *extension = strrchr(binder->file, '.') ?: "";
	uint64_t digest;

	if (!original->initial || !data || symbol->st_value + symbol->st_size > data->d_size ||
	    binder->holdings[symbol->st_shndx])
		return false;
	digest = kerf_scope_digest(data->d_buf ? (uint8_t *)data->d_buf + symbol->st_value : NULL,
				   symbol->st_size);
	return digest != original->initial &&
	       (g_str_equal(extension, ".c") || strcasestr(extension, ".f") ||
		MIN(digest, original->initial) != KERF_SCOPE_ALL_ZEROS);
}

static char *find_conflict(const Binder *binder, const Elf64_Sym *symbol, const KerfName *original)
{
	const char *name = name_symbol(binder, symbol);

	if (original->size != symbol->st_size)
		return g_strdup_printf("the variable %s has %" G_GUINT64_FORMAT
				       " bytes, and had %" G_GUINT64_FORMAT " in the program",
				       name, symbol->st_size, original->size);
	return starts_otherwise(binder, symbol, original)
		       ? g_strdup_printf("the variable %s starts with another value than in the "
					 "program, which only a rebuild can try",
					 name)
		       : NULL;
}

static void bind_definition(Binder *binder, size_t index)
{
	const Elf64_Sym *symbol = &binder->symbols[index];
	const Elf64_Shdr *section = get_section(binder, symbol->st_shndx);
	const char *name = name_symbol(binder, symbol);
	bool keeps = binder->linkage->keeps_addresses;
	bool is_variable = section->sh_flags & SHF_WRITE &&
			   !g_str_has_prefix(name_section(binder, section), ".data.rel.ro");
	const KerfName *original;
	char *conflict;

	if (section->sh_flags & SHF_STRINGS) {
		binder->bindings[index].address = keeps ? find_constant(binder, symbol, true) : 0;
		return;
	}
	/* Objects hold the addresses of virtual tables and of types. */
	original = is_variable || keeps || g_str_has_prefix(name, "_ZT")
			   ? find_original(binder, symbol)
			   : NULL;
	if (!original || binder->holdings[symbol->st_shndx] & HOLDS_LABELS)
		return;
	if (section->sh_flags & SHF_EXECINSTR) {
		binder->bindings[index].identity = binder->sections[symbol->st_shndx].identity =
			original->address;
		return;
	}
	/* An edit to a constant must not be undone. */
	if (!(section->sh_flags & SHF_WRITE) && !g_str_has_prefix(name, "_ZT") &&
	    !find_constant(binder, symbol, false))
		return;
	if (is_variable && (conflict = find_conflict(binder, symbol, original))) {
		g_hash_table_insert(binder->job->conflicts, g_strdup(name), conflict);
		return;
	}
	if (original->size != symbol->st_size)
		return;
	binder->bindings[index] = (Binding){ .address = original->address,
					     .is_thread_local = section->sh_flags & SHF_TLS };
	binder->is_misaligned |=
		(original->address - symbol->st_value) % MAX(section->sh_addralign, 1) != 0;
	if (symbol->st_size == section->sh_size)
		binder->sections[symbol->st_shndx] = binder->bindings[index];
}

static void survey_relocations(Binder *binder, Elf_Scn *table)
{
	size_t index = elf64_getshdr(table)->sh_info;
	const Elf64_Shdr *patched = get_section(binder, index);
	const Elf_Data *data =
		patched && patched->sh_flags & SHF_WRITE ? elf_getdata(table, NULL) : NULL;

	for (size_t i = 0; data && i < data->d_size / sizeof(Elf64_Rela); i++) {
		const Elf64_Rela *relocation = (Elf64_Rela *)data->d_buf + i;
		size_t symbol = ELF64_R_SYM(relocation->r_info);
		const Elf64_Shdr *target =
			symbol < binder->count
				? get_section(binder, binder->symbols[symbol].st_shndx)
				: NULL;

		binder->holdings[index] |= HOLDS_ADDRESSES;
		if (target && target->sh_flags & SHF_EXECINSTR && relocation->r_addend)
			binder->holdings[index] |= HOLDS_LABELS;
	}
}

static void bind_symbols(Binder *binder)
{
	for (size_t i = 1; i < binder->count; i++) {
		const Elf64_Sym *symbol = &binder->symbols[i];
		const Elf64_Shdr *section = get_section(binder, symbol->st_shndx);
		const char *name = name_symbol(binder, symbol);

		if (ELF64_ST_TYPE(symbol->st_info) == STT_FILE)
			binder->file = name;
		else if (!*name || g_str_equal(name, "_GLOBAL_OFFSET_TABLE_"))
			continue;
		else if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx == SHN_COMMON)
			binder->bindings[i] = bind_import(binder, name);
		else if (section && section->sh_flags & SHF_ALLOC)
			bind_definition(binder, i);
	}
	for (size_t i = 1; i < binder->count; i++)
		if (ELF64_ST_TYPE(binder->symbols[i].st_info) == STT_SECTION &&
		    get_section(binder, binder->symbols[i].st_shndx))
			binder->bindings[i] = binder->sections[binder->symbols[i].st_shndx];
}

static void bind_relocations(const Binder *binder, Elf_Scn *table)
{
	const Elf64_Shdr *patched = get_section(binder, elf64_getshdr(table)->sh_info);
	const Elf_Data *code =
		elf_getdata(elf_getscn(binder->elf, elf64_getshdr(table)->sh_info), NULL);
	Elf_Data *data = elf_getdata(table, NULL);
	Elf64_Rela *relocations = data && code && patched ? data->d_buf : NULL;

	for (size_t i = 0; relocations && i < data->d_size / sizeof(*relocations); i++) {
		Elf64_Rela *relocation = &relocations[i];
		const Binding *binding =
			&binder->bindings[MIN(ELF64_R_SYM(relocation->r_info), binder->count)];

		/* ld crashes on debug information that refers to an absolute local symbol. */
		if (binding->address && !(patched->sh_flags & SHF_ALLOC)) {
			relocation->r_info = 0;
		} else if (binding->is_thread_local) {
			kerf_arch_relocate_as_offset(relocation);
		} else if (!(patched->sh_flags & SHF_EXECINSTR) ||
			   relocation->r_offset >= code->d_size) {
			continue;
		} else if (kerf_arch_relocates_branch(relocation, code->d_buf)) {
			relocation->r_addend +=
				binding->callee ? (int64_t)(binding->callee - binding->address) : 0;
		} else if (binding->identity && kerf_arch_relocates_address(relocation)) {
			relocation->r_info =
				ELF64_R_INFO(STN_UNDEF, ELF64_R_TYPE(relocation->r_info));
			relocation->r_addend += (int64_t)binding->identity;
		}
	}
}

/* A compiler aligns the variables that it defines to suit its vectors, and then relies on that. */
static void unalign_code(const Binder *binder)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(binder->elf, section));) {
		Elf_Data *data = elf64_getshdr(section)->sh_flags & SHF_EXECINSTR
					 ? elf_getdata(section, NULL)
					 : NULL;

		if (data && data->d_buf)
			kerf_arch_unalign_moves(data->d_buf, data->d_size);
	}
}

static char *bind_all(Binder *binder, GError **error)
{
	char *entry_section = NULL;

	for (Elf_Scn *table = NULL; (table = elf_nextscn(binder->elf, table));)
		if (elf64_getshdr(table)->sh_type == SHT_RELA)
			survey_relocations(binder, table);
	bind_symbols(binder);
	if (binder->is_misaligned)
		unalign_code(binder);
	for (Elf_Scn *table = NULL; (table = elf_nextscn(binder->elf, table));)
		if (elf64_getshdr(table)->sh_type == SHT_RELA)
			bind_relocations(binder, table);
	for (size_t i = 1; i < binder->count; i++) {
		Elf64_Sym *symbol = &binder->symbols[i];
		const Elf64_Shdr *section = get_section(binder, symbol->st_shndx);

		if (!entry_section && section && section->sh_flags & SHF_EXECINSTR &&
		    g_str_equal(name_symbol(binder, symbol), binder->linkage->symbol))
			entry_section = g_strdup(name_section(binder, section));
		if (binder->bindings[i].address) {
			symbol->st_info = ELF64_ST_INFO(ELF64_ST_BIND(symbol->st_info) == STB_LOCAL
								? STB_LOCAL
								: STB_GLOBAL,
							STT_NOTYPE);
			symbol->st_shndx = SHN_ABS;
			symbol->st_value = binder->bindings[i].address;
		}
	}
	if (!entry_section)
		g_set_error(error, KERF_ERROR, KERF_ERROR_UNREADABLE,
			    "the compiled file has no function %s", binder->linkage->symbol);
	return entry_section;
}

char *kerf_bind_object(const KerfLinkage *linkage, const KerfBindJob *job, const char *from,
		       const char *to, GError **error)
{
	size_t size = 0, section_count = 0;
	g_autofree char *bytes = kerf_file_read(from, MAX_OBJECT_BYTES, &size, error),
			*entry_section = NULL;
	g_autofree Binding *bindings = NULL, *sections = NULL;
	g_autofree uint8_t *holdings = NULL;
	Binder binder = { .linkage = linkage, .file = "", .job = job };

	if (!bytes)
		return NULL;
	/* With this machine's byte order, libelf's data are these very bytes. */
	elf_version(EV_CURRENT);
	binder.elf = elf_memory(bytes, size);
	elf_getshdrstrndx(binder.elf, &binder.section_names);
	elf_getshdrnum(binder.elf, &section_count);
	for (Elf_Scn *table = NULL;
	     elf64_getehdr(binder.elf) && (table = elf_nextscn(binder.elf, table));) {
		const Elf_Data *data = elf64_getshdr(table)->sh_type == SHT_SYMTAB
					       ? elf_getdata(table, NULL)
					       : NULL;

		if (data) {
			binder.symbols = data->d_buf;
			binder.count = data->d_size / sizeof(Elf64_Sym);
			binder.strings = elf64_getshdr(table)->sh_link;
		}
	}
	binder.bindings = bindings = g_new0(Binding, binder.count + 1);
	binder.sections = sections = g_new0(Binding, section_count + 1);
	binder.holdings = holdings = g_malloc0(section_count + 1);
	entry_section = bind_all(&binder, error);
	elf_end(binder.elf);
	return entry_section && kerf_file_write(to, bytes, size, error)
		       ? g_steal_pointer(&entry_section)
		       : NULL;
}
